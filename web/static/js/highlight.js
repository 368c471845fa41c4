// A post's text, with the words for its places, level and cause marked.

import { h } from "./dom.js";
import { INCIDENTS, LEVELS } from "./words.js";

const ROLES = { at: "Place", from: "From", to: "To", toward: "Towards" };

/** A post's words in quotes, without the "RT @name:" that only repeats who wrote them. */
export const quoted = ({ text }) =>
  h("p.quote", { title: text }, "“", h("bdi", text.replace(/^(["“]?[RM]T:? ?@[\w.-]+:?\s*)+/i, "")), "”");

export function highlighted(post) {
  if (!post.report && !post.planned) return [post.text];
  const letters = [...post.text]; // Offsets count code points, and a string's indexes do not.
  const spans = [...post.places, ...post.cues].sort((a, b) => a.start - b.start || b.end - a.end);
  const pieces = [];
  let done = 0;
  for (const span of spans) {
    const start = Math.max(span.start, done);
    if (start >= span.end) continue;
    pieces.push(letters.slice(done, start).join(""), mark(post, span, letters.slice(start, span.end).join("")));
    done = span.end;
  }
  return [...pieces, letters.slice(done).join("")];
}

function mark(post, { kind, value, role, text }, words) {
  if (kind === "level") return h("mark", { "data-level": value, title: `Level: ${LEVELS[value]}` }, words);
  if (kind) return h("mark", { "data-level": "incident", title: `Cause: ${INCIDENTS[value]}` }, words);
  const unknown = post.unknown_places.includes(text);
  return h(unknown ? "mark.place.unknown" : "mark.place", { title: unknown ? "Unknown place" : ROLES[role] }, words);
}
