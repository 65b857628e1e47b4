// Changes go through the API. What is shown is drawn by the server, which escapes it.
import { root } from "./state.js";

const SIGNED_OUT = "You are signed out. Reload the page to sign in; what you typed is kept.";

/** `status` is 0 where the server did not answer. */
const refusal = (message, status) => Object.assign(new Error(message), { status });

function address(path, query) {
  const given = new URLSearchParams(Object.entries(query).filter(([, value]) => value));
  return `${root}${path}${given.size ? `?${given}` : ""}`;
}

async function reach(url, options) {
  const response = await fetch(url, options).catch(() => null);
  if (!response) throw refusal("Misstep does not answer. Check that it is running.", 0);
  if (response.status === 401 || response.redirected) throw refusal(SIGNED_OUT, 401);
  return response;
}

const otherwise = (response) => `The server answered with status ${response.status}. Try again.`;

export async function call(method, path, fields = {}) {
  const reads = method === "GET" || method === "DELETE";
  const body = reads ? {} : { body: JSON.stringify(fields), headers: { "Content-Type": "application/json" } };
  const response = await reach(address(`api/v1/assistant/${path}`, reads ? fields : {}), { method, ...body });
  if (response.ok) return response.json();
  throw refusal((await response.json().catch(() => null))?.detail ?? otherwise(response), response.status);
}

/** The body of a drawn part, or null if it has not changed. */
export async function drawn(path, query = {}) {
  const response = await reach(address(`assistant/${path}`, query));
  if (response.status === 204) return null;
  const { body } = new DOMParser().parseFromString(await response.text(), "text/html");
  if (response.ok) return body;
  throw refusal(body.querySelector("main .empty p")?.textContent ?? otherwise(response), response.status);
}
