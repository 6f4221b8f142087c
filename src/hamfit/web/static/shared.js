export const $ = (selector) => document.querySelector(selector);

/** Children that are strings become text nodes, so a file's name or header is never markup. */
export function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

/** Ask the server. A refusal is thrown with the server's own message. */
export async function ask(method, url, body) {
  let response;
  try {
    response = await fetch(url, { method, body: body instanceof Blob ? body : JSON.stringify(body) });
  } catch {
    throw new Error("The server does not answer. Start it again with: hamfit serve");
  }
  const answer = await response.json().catch(() => ({ message: response.statusText }));
  if (!response.ok) throw new Error(answer.message);
  return answer;
}

export function showProblem(message) {
  $("#problem").textContent = message;
  $("#problem").hidden = !message;
  if (message) $("#problem").scrollIntoView({ block: "nearest" });
}

/** An event handler whose failure is shown on the page. */
export const guarded = (handler) => async (event) => {
  showProblem("");
  try {
    await handler(event);
  } catch (error) {
    $("#activity").textContent = "";
    showProblem(error.message);
  }
};
