// The page at /docs: Swagger UI, with the console's key.

import { ROOT, call, session, signIn } from "./api.js";
import { notice } from "./parts/widgets.js";
import { followTheme } from "./theme.js";
import { signInView } from "./views/signin.js";

const view = document.getElementById("view");

/** A plugin that fills in what the document's links take from an answer, and obeys `x-try-it-out`. */
function examplesInOrder({ paths }) {
  const operations = Object.entries(paths).flatMap(([path, methods]) =>
    Object.entries(methods).map(([method, each]) => ({ ...each, place: [path, method] })),
  );
  const setResponse = (original, system) => (path, method, response) => {
    for (const link of Object.values(paths[path][method].responses[response.status]?.links ?? {})) {
      const { place, parameters } = operations.find(({ operationId }) => operationId === link.operationId);
      for (const [name, source] of Object.entries(link.parameters)) {
        const value = String(response.body[source.replace("$response.body#/", "")]);
        system.specActions.changeParam(place, name, parameters.find((each) => each.name === name).in, value);
      }
    }
    return original(path, method, response);
  };
  const allowTryItOutFor = () => (_, path, method) => paths[path][method]["x-try-it-out"] !== false;
  return { statePlugins: { spec: { wrapActions: { setResponse }, wrapSelectors: { allowTryItOutFor } } } };
}

async function start() {
  try {
    await signIn();
    const spec = await call({ path: "openapi.json" });
    view.replaceChildren();
    SwaggerUIBundle({
      dom_id: "#swagger",
      spec: { ...spec, servers: [{ url: ROOT.href.slice(0, -1) }] },
      validatorUrl: null,
      defaultModelsExpandDepth: 0,
      plugins: [() => examplesInOrder(spec)],
      // Swagger UI would print a key that it knew of in its curl commands, so the key is added on the way out.
      requestInterceptor: (request) => ({ ...request, headers: { ...session.headers, ...request.headers } }),
      showMutatedRequest: false,
    });
  } catch (error) {
    view.replaceChildren(error.status === 401 ? signInView(start) : notice("error", error.message));
  }
}

followTheme(document.getElementById("theme"));
start();
