// The page's whole state. It lives in the address, so Reload, Back and a bookmark all keep it.

const START = {
  settings: { set: [], strategies: null, troubles: [], events_off: [] },
  added: [],
  pinned: null,
  chart: "stampede",
  zoom: null,
};

/** Throws if somebody has mangled the address. */
export function state() {
  const stated = [...new URLSearchParams(location.hash.slice(1))].map(([name, json]) => [name, JSON.parse(json)]);
  const { added, pinned, chart, zoom, ...settings } = { ...flat(START), ...Object.fromEntries(stated) };
  return { settings, added, pinned, chart, zoom };
}

const flat = ({ settings, ...others }) => ({ ...settings, ...others });

/** Goes to the state with these changes, and tells the page. With `amends`, Back skips the state before. */
export function change(changes, amends = false) {
  const isUsual = ([name, json]) => json === JSON.stringify(flat(START)[name]);
  const all = Object.entries({ ...flat(state()), ...changes }).map(([name, value]) => [name, JSON.stringify(value)]);
  go(new URLSearchParams(all.filter((entry) => !isUsual(entry))).toString(), amends);
}

export const reset = () => go("", false);

function go(hash, amends) {
  const address = hash ? `#${hash}` : location.pathname;
  history[amends || hash === location.hash.slice(1) ? "replaceState" : "pushState"](null, "", address);
  dispatchEvent(new PopStateEvent("popstate"));
}
