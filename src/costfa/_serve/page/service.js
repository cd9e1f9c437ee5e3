// Calls to the service.
const PATIENCE_MS = 20000;

/** The service did not answer, or refused. `unreadable` names the values that are no numbers. */
export class Failure extends Error {
  constructor(message, unreadable = []) {
    super(message);
    this.unreadable = unreadable;
  }
}

async function call(route, options) {
  let response, answer;
  try {
    response = await fetch(route, { ...options, cache: "no-store", signal: AbortSignal.timeout(PATIENCE_MS) });
    answer = await response.json();
  } catch {
    throw new Failure("The service did not answer. Your entries are kept: try again.");
  }
  if (response.status === 503) {
    throw new Failure("The service cannot record a decision just now, so it gave none. Your entries are kept: try again, or tell whoever runs it.");
  }
  if (!response.ok) throw new Failure(`The service refused this case. ${answer.detail}`, answer.unreadable);
  return { fingerprint: response.headers.get("Costfa-Model"), ...answer };
}

export const getModel = () => call("model");

export function post(route, request) {
  return call(route, { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(request) });
}
