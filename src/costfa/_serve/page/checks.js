// What must be put right or confirmed before a case goes on. Each message belongs to a field.
// One may offer answers, each with its text and what it does to the case.
import { caseId, dropOrders, featuresOf, hasResult, inState, lacking, namesOf, typed } from "./case.js";
import { amountNames, featureOf, requiredNames } from "./model.js";
import { valuesOf } from "./request.js";
import { listing, rangeText } from "./words.js";

// A value is also far if it is so many widths of the usual range beyond it. The service's own test
// goes by training's extremes, which one entry error there can stretch.
const FAR_WIDTHS = 3;

/** Return the faults that need no call to the service. Under `stop`, an order may be incomplete. */
export function entryFaults(record, model, others, stop) {
  const faults = [];
  if (others.some((other) => caseId(other) === caseId(record))) {
    faults.push({ field: "id", text: "Another open case has this id. Open that one from the list, or change this id." });
  }
  for (const name of requiredNames(model)) {
    const field = `file:${name}`;
    if (!typed(record, field)) faults.push({ field, text: `Enter ${name}. What may be ordered depends on it.` });
    else if (amountNames(model).includes(name) && typed(record, field).startsWith("-")) {
      faults.push({ field, text: "Enter an amount of 0 or more." });
    }
  }
  for (const order of inState(record, "ordered")) {
    const features = featuresOf(record, order);
    if (!stop && features.some((name) => hasResult(record, name))) {
      for (const name of lacking(record, order)) faults.push({ field: `result:${name}`, text: `Enter ${name}, or tick “No result”.` });
    }
    for (const name of features) {
      const onFile = typed(record, `file:${name}`);
      const result = typed(record, `result:${name}`);
      if (onFile && result && onFile !== result) {
        faults.push({ field: `result:${name}`, text: `${name} is also on file, as ${onFile}. Clear the one that should not be used.` });
      }
    }
  }
  return faults;
}

export function unreadableFaults(record, model, names) {
  const unreadable = valuesOf(record, model).filter(({ name }) => names.includes(name));
  return unreadable.map(({ field, value }) => ({ field, text: `“${value}” cannot be read as a number. Check it, and leave out any unit.` }));
}

/** Return the values that are far outside their usual ranges, given the service's answer. */
export function farValues(record, model, answer) {
  const named = Object.keys((answer.need ?? answer.decision).out_of_range ?? {});
  const read = new Map(Object.entries(answer.steps.at(-1).known));
  return valuesOf(record, model).filter(({ name }) => {
    const usual = featureOf(model, name)?.usual;
    if (!usual || typeof read.get(name) !== "number") return named.includes(name);
    const reach = FAR_WIDTHS * (usual[1] - usual[0]);
    return named.includes(name) || read.get(name) < usual[0] - reach || read.get(name) > usual[1] + reach;
  });
}

export function farQuestions(record, model, answer) {
  const unconfirmed = farValues(record, model, answer).filter(({ field, value }) => record.accepted[field] !== value);
  return unconfirmed.map(({ name, field, value }) => ({
    field,
    text: `${value} is far outside the usual ${rangeText(featureOf(model, name).usual)}. Check the value and its unit.`,
    answers: [{ text: `${value} is right: use it`, apply: () => (record.accepted[field] = value) }],
  }));
}

/** Ask about the orders that are no longer wanted, since only the user knows whether they went out. */
export function orderQuestions(record, answer, stop) {
  const wanted = answer.need?.items ?? [];
  const unwanted = inState(record, "asked").filter((order) => !wanted.includes(order.name));
  if (!unwanted.length) return [];
  const names = listing(namesOf(unwanted));
  const cause = stop ? `The model will decide without ${names}.` : `The model no longer asks for ${names}.`;
  const isOne = unwanted.length === 1;
  const question = isOne ? "Has it been ordered already?" : "Have they been ordered already? If only some have, mark those as ordered and go on.";
  const it = isOne ? "it" : "them";
  const answers = [
    { text: `Yes: keep ${it} on the bill`, apply: () => unwanted.forEach((order) => (order.state = "ordered")) },
    { text: `No: remove ${it}`, apply: () => dropOrders(record, unwanted.filter((order) => order.state === "asked")) },
  ];
  return [{ field: `order:${unwanted[0].name}`, text: `${cause} ${question}`, answers }];
}
