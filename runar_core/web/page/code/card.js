// A symbol, as both code views show it.

import { fill, h, latest, svg } from "../dom.js";
import { empty, failure, heading, tag } from "../parts.js";
import { age, number, t } from "../words.js";
import { DASHES } from "./painting.js";

export const named = (symbol) => ({ file: symbol.file, line: symbol.line, name: symbol.qualifiedName });
const place = (symbol) => h("span.place", null, `${symbol.file}:${symbol.line}`);

export function dash(tier, colour = "currentColor") {
  const line = {
    d: "M1 4H27",
    stroke: colour,
    "stroke-width": 1.6,
    "stroke-linecap": "round",
    "stroke-dasharray": DASHES[tier].join(" "),
  };
  return svg("svg", { width: 28, height: 8, "aria-hidden": "true" }, svg("path", line));
}

export function headline(card) {
  const figure = (name, value) => h("div", null, h("strong", null, number(value)), t(name));
  const figures = [
    figure("callSites", card.callSites),
    figure("callers", card.distinctCallers),
    figure("callees", card.distinctCallees),
  ];
  return [
    h("h2.mono", null, card.qualifiedName),
    h(".byline", null, tag(t(`label.${card.label}`)), place(card)),
    h(".figures", null, card.complexity > 0 && figure("complexity", card.complexity), figures),
  ];
}

export function symbolRow(symbol, onclick) {
  const evidence =
    symbol.tier &&
    h("span.evidence", { title: t(`evidence.${symbol.tier}`) }, dash(symbol.tier), t(`tier.${symbol.tier}`));
  const times = symbol.callSites > 1 && h("span.muted", null, ` ×${symbol.callSites}`);
  return h(
    "button.row",
    { type: "button", onclick },
    h(".summary", null, h("strong.mono", null, symbol.qualifiedName, times), place(symbol)),
    evidence,
  );
}

export function calls(card, direction, open, most = Infinity) {
  const total = direction === "callers" ? card.distinctCallers : card.distinctCallees;
  const shown = card[direction].slice(0, most);
  const rest = total > shown.length && h("p.muted", null, t("andMore", total - shown.length));
  const rows = shown.map((other) => symbolRow(other, () => open(named(other))));
  return h(
    `section.${direction}`,
    null,
    heading(t(direction), number(total)),
    total ? rows : h("p.muted", null, t("noneKnown")),
    rest,
  );
}

export function memories(graph, card) {
  const note = (memory) =>
    h(
      ".card",
      null,
      h(graph.memoryAddress ? "a" : "strong", { href: graph.memoryAddress?.(memory) }, memory.title),
      memory.content && h("p", null, memory.content),
      h(
        ".byline",
        null,
        memory.trust === "verified" && tag(t("verified"), "good"),
        h("span", null, memory.author),
        h("span", null, age(memory.updatedAt)),
      ),
      memory.missingFiles && h("p.notice", null, t("fileGone", memory.missingFiles.join(", "))),
    );
  return card.memories.length > 0 && [heading(t("memories"), card.memories.length), card.memories.map(note)];
}

/** A box, and the symbols that match what is typed in it. */
export function symbolSearch(graph, open, { query = "", always = false }) {
  const list = h(".list.scroll", { "aria-busy": always && "true" });
  const rows = (found) => found.map((one) => symbolRow(one, (event) => open(named(one), event.currentTarget)));
  function show(content) {
    fill(list, content);
    list.ariaBusy = null;
  }
  const load = latest(
    () => (always || box.value.trim() ? graph.search(box.value) : null),
    (found) => show(found && (found.length ? rows(found) : h("p.aside", null, t("noMatch")))),
    (error) => show(error.status !== 404 && failure(error)),
  );
  let loading = null;
  async function onkeydown(event) {
    if (event.key !== "Enter" || event.isComposing) return;
    // The rows may still be those of fewer letters.
    await loading;
    if (list.isConnected) (list.querySelector("[aria-current]") ?? list.querySelector(".row"))?.click();
  }
  const box = h("input", {
    type: "search",
    value: query,
    placeholder: t("searchSymbols"),
    "aria-label": t("searchSymbols"),
    oninput: () => (loading = load()),
    onkeydown,
  });
  loading = load();
  return { box, list };
}

/** Fills itself in, since finding out takes a look at every file. */
export function freshness(graph) {
  const element = h(".byline");
  const show = ({ projectId, freshness, warning, crawledAt }) => {
    const state =
      freshness !== "current" &&
      h(`span.tag.${freshness === "stale" ? "warn" : ""}`, { title: warning }, t(`freshness.${freshness}`));
    fill(element, state, h("span", null, projectId), h("span", null, t("crawled", age(crawledAt))));
  };
  graph.state().then(show, () => element.remove());
  return element;
}

export const noGraph = (error) =>
  error.status === 404 ? empty(t("noGraph"), t("noGraphHint"), h("code", null, "runar crawl")) : failure(error);
