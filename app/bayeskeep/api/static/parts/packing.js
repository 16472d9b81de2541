// A folder as one tar file, since a request has one body. The files are not read until it is sent.

const BLOCK = 512;
const encode = (text) => new TextEncoder().encode(text);

/** `entries` are pairs of a path and a file. */
export function pack(name, entries) {
  const members = entries.flatMap(([path, file]) => [member("x", pathRecord(path)), member("0", file)]);
  return new File([...members.flat(), new Uint8Array(2 * BLOCK)], `${name}.tar`);
}

/** A POSIX extended header, which holds a path of any length and script. It starts with its own length. */
function pathRecord(path) {
  const rest = encode(` path=${path}\n`);
  const length = rest.length + String(rest.length + String(rest.length).length).length;
  return new Blob([String(length), rest]);
}

function member(type, content) {
  const header = new Uint8Array(BLOCK);
  const put = (offset, text) => header.set(encode(text), offset);
  put(0, "file");
  put(100, "0000644");
  put(124, content.size.toString(8).padStart(11, "0"));
  put(148, `        ${type}`); // the checksum counts its own field as spaces
  put(257, "ustar\x0000");
  const sum = header.reduce((total, byte) => total + byte, 0);
  put(148, `${sum.toString(8).padStart(6, "0")}\0`);
  return [header, content, new Uint8Array((BLOCK - (content.size % BLOCK)) % BLOCK)];
}
