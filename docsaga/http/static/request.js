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
