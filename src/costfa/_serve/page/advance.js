// Taking a case one step on. /explain is the dry run, since it is neither counted nor logged.
// Only a decision that nothing is left to ask about goes to /step, and only once.
import { typed } from "./case.js";
import { entryFaults, farQuestions, farValues, orderQuestions, unreadableFaults } from "./checks.js";
import { digest } from "./decision.js";
import { freeNames } from "./model.js";
import { requestFor } from "./request.js";
import { Failure, post } from "./service.js";

async function ask(route, request, model) {
  const answer = await post(route, request);
  if (answer.fingerprint !== model.fingerprint) throw new Failure("Another model answered. Press Continue again.");
  return answer;
}

/** A free value that was left out is not asked for again: it is a blank, as it is in a table. */
async function dryRun(record, model, stop) {
  const free = freeNames(model);
  // Starting from the earlier blanks keeps the case on the path that led to its orders.
  let leftOut = free.filter((name) => record.need?.leftOut.includes(name) && !typed(record, `file:${name}`));
  for (;;) {
    const request = requestFor(record, model, leftOut);
    const why = await ask("explain", request, model);
    const blank = (why.need?.features ?? []).filter((name) => free.includes(name) && !leftOut.includes(name));
    leftOut = free.filter((name) => leftOut.includes(name) || blank.includes(name));
    if (blank.length) continue;
    if (!stop || !why.need) return { request, why, leftOut };
    request.stop = true;
    return { request, why: await ask("explain", request, model), leftOut };
  }
}

/**
 * Return one of `messages` for the user, the service's `need`, and the decision that was `sent`.
 * It changes nothing in the case, and returns none of them if `isCurrent` turns false too soon.
 */
export async function advance(record, model, { others, stop, isCurrent }) {
  const faults = entryFaults(record, model, others, stop);
  if (faults.length) return { messages: faults };
  let run;
  try {
    run = await dryRun(record, model, stop);
  } catch (error) {
    if (!error.unreadable?.length) throw error;
    return { messages: unreadableFaults(record, model, error.unreadable) };
  }
  if (!isCurrent()) return {};
  const { request, why, leftOut } = run;
  for (const messages of [farQuestions(record, model, why), orderQuestions(record, why, stop)]) {
    if (messages.length) return { messages };
  }
  if (why.need) return { need: { ...why.need, leftOut } };
  const asked = JSON.stringify([model.fingerprint, request]);
  if (record.sent?.asked === asked) return { sent: record.sent };
  const far = farValues(record, model, why);
  const { decision } = await ask("step", request, model);
  return { sent: { asked, decided: digest(model, decision, why, far, leftOut) } };
}
