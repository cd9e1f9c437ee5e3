// Drawing a decision, with what it rests on and how it came about.
import { awaited, caseId, inState, namesOf } from "./case.js";
import { make, paragraph } from "./dom.js";
import { labelText, listing, modelName, money, percent, timeText } from "./words.js";

const MOST_CLASSES = 5;

const STOPS = {
  confident: "The model has reached the confidence that it is set to need.",
  not_worth_more: "The model expects no further test to be worth its price.",
  no_more_features: "The model has no further test to ask for.",
  reference: "This is the reference model's own answer.",
};
const CUT_SHORT = {
  cost_cap: "The model wanted more tests, but they would pass the limit on cost or time.",
  unavailable: "The model wanted values that it could not get.",
  deadline: "Decided without waiting for all the results that were asked for.",
};

/** Return what the page keeps of a decision. It stays readable after the model has changed. */
export function digest(model, decision, why, far, leftOut) {
  const known = Object.values(why.steps.at(-1).known).filter((value) => value !== null);
  const isPrior = decision.proba.every((chance, at) => Math.abs(chance - model.prior[at]) < 1e-9);
  const label = labelName(model, decision.label);
  return {
    ...decision,
    label,
    chances: model.classes.map((name, at) => [name, decision.proba[at]]).sort((a, b) => b[1] - a[1]),
    isSought: label === model.sought_class,
    onNothing: decision.reason !== "reference" && (!known.length || isPrior),
    far: far.map(({ name, value }) => `${name} ${value}`),
    leftOut,
    steps: why.steps,
    notes: why.notes,
    hasReference: Boolean(model.reference),
    fingerprint: model.fingerprint,
    time: Date.now(),
  };
}

/** Return a label as the model spells it. JSON gives true for True, and 1 for 1.0. */
function labelName(model, label) {
  if (typeof label === "string") return label;
  return model.classes.find((name) => Number(name) === label || name.toLowerCase() === String(label)) ?? String(label);
}

function verdict({ label, referred, onNothing }) {
  if (referred) return "Refer this case to a person";
  if (onNothing) return "Decided on nothing";
  return `Decision: ${labelText(label)}`;
}

function cautions(record, decided) {
  const down = namesOf(inState(record, "unavailable"));
  const label = labelText(decided.label);
  return [
    decided.onNothing && `The model used no value of this case. Its answer, ${label}, rests only on past cases. Do not rely on it.`,
    decided.referred && !decided.onNothing && `The model is too unsure to decide. Its best guess is ${label}.`,
    CUT_SHORT[decided.reason],
    down.length && `Unavailable: ${listing(down)}.`,
    decided.far.length && `Far outside the usual range: ${listing(decided.far)}. The model has seen few such cases or none, so its answer may be wrong.`,
  ].filter(Boolean);
}

function remarks(record, decided) {
  const coming = namesOf(awaited(record));
  const [likeliest, most] = decided.chances[0];
  const empty = Object.entries(decided.steps.at(-1).known).filter(([name, value]) => value === null && !decided.leftOut.includes(name));
  return [
    decided.confidence < most && `The model is set to answer ${labelText(decided.label)} at this chance, though ${labelText(likeliest)} is likelier.`,
    STOPS[decided.reason],
    decided.leftOut.length && `Left blank: ${listing(decided.leftOut)}.`,
    empty.length && `No result: ${listing(empty.map(([name]) => name))}.`,
    coming.length && `The bill includes ${listing(coming)}, whose results are not all in.`,
    record.orders.some((order) => order.audit && order.state === "ordered") && "The bill includes the tests of a random audit.",
  ].filter(Boolean);
}

function chances({ chances, hasReference }) {
  const rows = chances.slice(0, MOST_CLASSES).map(([name, chance]) => {
    const bar = make("div");
    bar.style.width = `${100 * chance}%`;
    const share = make("div", { className: "share" }, bar);
    return make("tr", {}, make("th", { scope: "row" }, labelText(name)), make("td", {}, percent(chance)), make("td", {}, share));
  });
  const caption = hasReference ? "Chance that the reference would answer" : "Estimated chance";
  return make("table", { id: "risk" }, make("caption", {}, caption), ...rows);
}

/** Word the steps. One that only fetched free values is told with the next. */
function steps({ steps, label, leftOut }) {
  const had = new Set();
  const told = steps.filter((step) => !step.buys || !step.items.every((name) => leftOut.includes(name)));
  return told.map((step) => {
    const fresh = Object.entries(step.known).filter(([name, value]) => value !== null && !had.has(name));
    for (const [name] of fresh) had.add(name);
    const known = listing(fresh.map(([name, value]) => `${name} ${value}`)) || (had.size ? "nothing new" : "nothing known");
    const chance = `With ${known}, the chance of ${labelText(label)} is ${percent(step.risk[label])}.`;
    const order = step.items.length && `It ${step.buys ? "asks" : "does not ask"} for ${listing(step.items)}, at ${money(step.price ?? 0)}.`;
    return make("li", {}, paragraph(chance), order && paragraph(order), step.rule && paragraph(step.rule, "quiet"));
  });
}

export function decisionOf(record) {
  const { decided } = record.sent;
  const warnings = cautions(record, decided);
  const keeping = awaited(record).length ? "The case stays open until those results are in, or you erase it." : "This case is finished. It is erased from this browser when you leave it.";
  const card = make(
    "section",
    { id: "decision", tabIndex: -1, className: warnings.length || decided.isSought ? "caution" : "" },
    paragraph(`Case ${caseId(record)}`),
    make("h2", { id: "verdict" }, verdict(decided)),
    ...warnings.map((text) => make("p", {}, make("strong", {}, text))),
    decided.reason !== "reference" && chances(decided),
    ...remarks(record, decided).map((text) => paragraph(text)),
    make("p", {}, "Bill: ", make("strong", { id: "bill" }, money(decided.cost))),
    paragraph(`${timeText(decided.time)}, model ${modelName(decided.fingerprint)}. ${keeping}`, "quiet"),
  );
  card.setAttribute("aria-labelledby", "verdict");
  const notes = decided.notes.map((note) => paragraph(note, "quiet"));
  return [card, make("details", { id: "why" }, make("summary", {}, "How it came to this"), make("ol", {}, ...steps(decided)), ...notes)];
}
