// The page at /docs: Swagger UI, with the console's key.

import { ROOT, call, session, signIn } from "./api.js";
import { notice } from "./parts/widgets.js";
import { followTheme } from "./theme.js";
import { keyView } from "./views/key.js";

const view = document.getElementById("view");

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
      // Swagger UI would print a key that it knew of in its curl commands, so the key is added on the way out.
      requestInterceptor: (request) => ({ ...request, headers: { ...session.headers, ...request.headers } }),
      showMutatedRequest: false,
    });
  } catch (error) {
    view.replaceChildren(error.status === 401 ? keyView(start) : notice("error", error.message));
  }
}

followTheme(document.getElementById("theme"));
start();
