// From a case's entries to the body of a request.
import { caseId, featuresOf, hasResult, inState, namesOf, typed } from "./case.js";
import { featureOf, firstNames, pricedNames } from "./model.js";

const isSold = (model, order) => model.items.some((item) => item.name === order.name);

const delivers = (model, order, name) => model.items.some((item) => item.name === order.name && item.features.includes(name));

/** Return each value in hand, with its field and whether it was bought. Null is an empty result. */
export function valuesOf(record, model) {
  const values = new Map();
  for (const name of [...firstNames(model), ...pricedNames(model)]) {
    const field = `file:${name}`;
    if (typed(record, field)) values.set(name, { name, field, value: typed(record, field), bought: false });
  }
  for (const order of inState(record, "ordered")) {
    for (const name of featuresOf(record, order)) {
      if (!hasResult(record, name) || !featureOf(model, name)) continue;
      const field = `result:${name}`;
      const value = record.entries[`empty:${name}`] ? null : typed(record, field);
      // The result of an item that only an earlier model sold is used as one on file.
      if (value !== null || !values.has(name)) values.set(name, { name, field, value, bought: delivers(model, order, name) });
    }
  }
  return [...values.values()];
}

/** `leftOut` names the free values that the model has asked for, and that are blank. */
export function requestFor(record, model, leftOut) {
  const values = valuesOf(record, model);
  const pairs = (bought) => values.filter((each) => each.bought === bought).map((each) => [each.name, each.value]);
  const sold = (state) => inState(record, state).filter((order) => isSold(model, order));
  const rounds = [...new Set(sold("ordered").map((order) => order.round))].sort((a, b) => a - b);
  return {
    id: caseId(record),
    on_file: Object.fromEntries(pairs(false).filter(([name]) => !leftOut.includes(name))),
    bought: Object.fromEntries([...pairs(true), ...leftOut.map((name) => [name, null])]),
    ordered: rounds.map((round) => namesOf(sold("ordered").filter((order) => order.round === round))),
    unavailable: namesOf(sold("unavailable")),
  };
}

/** Return the values and orders of a case that this model does not have, as after a change of model. */
export function unknownTo(record, model) {
  const known = new Set([...firstNames(model), ...pricedNames(model)]);
  const filled = Object.keys(record.entries).filter((field) => field !== "id" && record.entries[field]);
  const values = filled.map((field) => field.slice(field.indexOf(":") + 1)).filter((name) => !known.has(name));
  const orders = namesOf(inState(record, "ordered").filter((order) => !isSold(model, order)));
  return { values: [...new Set(values)], orders };
}
