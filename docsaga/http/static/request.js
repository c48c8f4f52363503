// A request that gives up. On a network that drops packets, fetch() alone would wait for many minutes.

const TIMEOUT_MILLISECONDS = 30_000;

export const NO_ANSWER = "The server did not answer. Try again.";

// Resolves to null if no whole answer came.
export async function request(address, options) {
  try {
    const response = await fetch(address, { ...options, signal: AbortSignal.timeout(TIMEOUT_MILLISECONDS) });
    return { ok: response.ok, status: response.status, text: await response.text() };
  } catch {
    return null;
  }
}

// The body, or null if it is not JSON, as a proxy's page about a server that is down is not.
export function jsonOf(response) {
  try {
    return JSON.parse(response.text);
  } catch {
    return null;
  }
}

export function troubleOf(response) {
  if (!response) return NO_ANSWER;
  return jsonOf(response)?.detail ?? `The server is not available (${response.status}). Try again.`;
}
