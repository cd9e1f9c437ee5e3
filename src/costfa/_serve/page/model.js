// What the page needs to know of the model, from what GET /model gives.
export const featureOf = (model, name) => model.features.find((each) => each.name === name);

/** The columns that hold a case's own prices and error costs. */
export const amountNames = (model) => [...model.price_columns, ...model.error_cost_columns];

export const requiredNames = (model) => [...new Set([...model.rule_columns, ...amountNames(model)])];

export function freeNames(model) {
  return model.features.filter((each) => !each.price && each.name !== model.reference).map((each) => each.name);
}

/** What a case starts with. */
export const firstNames = (model) => [...new Set([...requiredNames(model), ...freeNames(model)])];

export function pricedNames(model) {
  const first = new Set(firstNames(model));
  return model.features.map((each) => each.name).filter((name) => !first.has(name));
}

export function choicesFor(model, name) {
  const feature = featureOf(model, name);
  if (feature?.categories) return feature.categories;
  if (!model.rule_columns.includes(name)) return null;
  // A rule's column that is also a numeric feature must be sent as a number.
  return feature ? ["1", "0"] : ["yes", "no"];
}

/** Return the item of some name. If two have that name, the features that it is for tell which. */
export function itemFor(model, name, features) {
  const wanted = (item) => item.features.filter((each) => features.includes(each)).length;
  const namesakes = model.items.filter((item) => item.name === name);
  return namesakes.sort((a, b) => wanted(b) - wanted(a) || a.price - b.price)[0];
}
