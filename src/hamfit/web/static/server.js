/** The server did not answer at all. */
export class Offline extends Error {}

/** Ask the server. A refusal is thrown with the server's message, remarks and hints. */
export async function ask(url, body, method = body === undefined ? "GET" : "POST") {
  let response, text;
  try {
    response = await fetch(url, {
      method,
      body: body instanceof Blob ? body : JSON.stringify(body),
    });
    text = await response.text();
  } catch {
    throw new Offline("The server did not answer, so that was not done. Try it again.");
  }
  const isJson = response.headers.get("content-type") === "application/json";
  const answer = isJson ? JSON.parse(text) : { message: text };
  if (response.ok) return answer;
  const remarks = [{ text: answer.message, options: [], offers: [] }];
  throw Object.assign(new Error(answer.message), { remarks }, answer);
}
