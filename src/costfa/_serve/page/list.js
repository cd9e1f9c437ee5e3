// Drawing the list of open cases.
import { caseId, waitsFor } from "./case.js";
import { $, button, make, paragraph } from "./dom.js";
import { expiry } from "./store.js";
import { timeText } from "./words.js";

export function drawList(records, shown, open) {
  const rows = records.map((record) => {
    const entry = button("", () => open(record.key));
    entry.setAttribute("aria-current", record.key === shown.key);
    entry.append(
      make("strong", {}, caseId(record)),
      make("span", {}, waitsFor(record)),
      make("span", { className: "quiet" }, `Kept until ${timeText(expiry(record))}`),
    );
    return make("li", {}, entry);
  });
  if (!rows.length) rows.push(make("li", {}, paragraph("None.")));
  $("cases").replaceChildren(...rows);
}
