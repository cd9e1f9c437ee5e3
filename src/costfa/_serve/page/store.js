// The open cases, in this browser. Each has a key of its own, so two tabs never overwrite each other's.
export const HOURS_KEPT = 24;

// Services behind one proxy share the storage, and differ in their paths.
const PREFIX = `costfa ${location.pathname} `;

/** Run something that uses the storage, which a browser may refuse. Return undefined if it does. */
function unlessRefused(action) {
  try {
    return action();
  } catch (error) {
    if (!(error instanceof DOMException)) throw error;
  }
}

export const expiry = (record) => record.changed + HOURS_KEPT * 3600 * 1000;

export const isExpired = (record) => expiry(record) <= Date.now();

/** Return whether the case is now stored. */
export function save(record) {
  return unlessRefused(() => {
    localStorage.setItem(PREFIX + record.key, JSON.stringify(record));
    return true;
  });
}

export function erase(record) {
  unlessRefused(() => localStorage.removeItem(PREFIX + record.key));
}

/** Erase the cases that have expired, and return the others, the oldest first. */
export function openCases() {
  const stored = unlessRefused(() => Object.entries(localStorage)) ?? [];
  const records = stored.filter(([key]) => key.startsWith(PREFIX)).map(([, text]) => JSON.parse(text));
  records.filter(isExpired).forEach(erase);
  return records.filter((record) => !isExpired(record)).sort((a, b) => a.begun - b.begun);
}

export const find = (key) => openCases().find((record) => record.key === key);

/** Note which case this tab shows, for a reload. */
export function noteShown(record) {
  unlessRefused(() => sessionStorage.setItem(PREFIX, record.key));
}

export const lastShown = () => find(unlessRefused(() => sessionStorage.getItem(PREFIX)));

/** Call back when another tab changes or erases a case, with that case's key. */
export function watch(callback) {
  addEventListener("storage", ({ key }) => key?.startsWith(PREFIX) && callback(key.slice(PREFIX.length)));
}
