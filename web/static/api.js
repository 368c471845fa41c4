// Starts Swagger UI on the API's page. Its requests carry the dashboard's cookie, or the token given to Authorize.

const { theme } = localStorage;
const dark = theme ? theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
document.documentElement.classList.toggle("dark-mode", dark);

const response = await fetch("openapi.json");
if (response.ok) {
  // Behind a proxy, the API may be under a path of its own.
  const spec = { ...(await response.json()), servers: [{ url: new URL("..", location).href }] };
  SwaggerUIBundle({ spec, dom_id: "main", deepLinking: true, tryItOutEnabled: true, validatorUrl: null });
} else {
  document.querySelector("#signed-out").hidden = false;
}
