const LONGEST = 300;

/** Blanking anything shorter would garble ordinary words, and so give it away. */
const SHORTEST_SECRET = 6;

/** Makes someone else's words fit to be passed on: one short line, with none of the config's secrets. */
export function cleaner(secrets: string[]): (text: string) => string {
  const longestFirst = secrets
    .map((secret) => secret.trim())
    .filter((secret) => secret.length >= SHORTEST_SECRET)
    .sort((a, b) => b.length - a.length);
  return (text) => {
    const blanked = longestFirst.reduce((rest, secret) => rest.replaceAll(secret, '[secret]'), text);
    const cut = blanked.length > LONGEST ? `${blanked.slice(0, LONGEST - 3)}...` : blanked;
    // Redis's JSON parser refuses half a surrogate pair, which the cut may have left.
    return cut.replace(/[\p{Cc}\p{Cs}\u2028\u2029]+/gu, ' ').trim();
  };
}
