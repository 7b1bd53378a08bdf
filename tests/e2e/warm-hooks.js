// Lets warm-process.js choose how the built command starts a Wasm guest.
export async function load(url, context, next) {
  const loaded = await next(url, context);
  if (!/^function launchGuest\(/m.test(loaded.source ?? "")) return loaded;
  return { ...loaded, source: `${loaded.source}\nlaunchGuest = globalThis.chooseLauncher(launchGuest);` };
}
