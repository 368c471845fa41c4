// Drafts that another text has taken the place of. They last as long as the browser's tab.

const KEY = "rule drafts";
const MOST = 20;

const drafts = () => JSON.parse(sessionStorage.getItem(KEY) ?? "[]");
const save = (all) => sessionStorage.setItem(KEY, JSON.stringify(all.slice(-MOST)));

export const hasDrafts = () => drafts().length > 0;

/** With `isSwap` it goes under the others, so that going back again and again visits each. */
export function keepDraft(draft, { isSwap = false } = {}) {
  const others = drafts().filter(({ text }) => text !== draft.text);
  save(isSwap ? [draft, ...others] : [...others, draft]);
}

export function takeDraft() {
  const all = drafts();
  save(all.slice(0, -1));
  return all.at(-1);
}
