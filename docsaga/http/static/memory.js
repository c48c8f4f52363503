// What a tab keeps across pages. It is kept for each token apart, since someone else may sign in next.

const keyOf = (name) => JSON.stringify([document.querySelector("#who b")?.textContent, name]);

export const recall = (name) => JSON.parse(sessionStorage.getItem(keyOf(name)));

export function remember(name, value) {
  value ? sessionStorage.setItem(keyOf(name), JSON.stringify(value)) : sessionStorage.removeItem(keyOf(name));
}
