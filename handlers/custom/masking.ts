/** As in the log: blanking anything shorter would garble ordinary words, and so give it away. */
const SHORTEST_SECRET = 6;
const PIECE = 8;

/** Blanks secrets in someone else's words. It goes by pieces, as those words may have been cut in mid-secret. */
export function masker(secrets: string[]): (text: string) => string {
  const pieces = new Set(
    secrets
      .map((secret) => secret.trim())
      .filter((secret) => secret.length >= SHORTEST_SECRET)
      .flatMap(piecesOf),
  );

  return (text) => {
    const isSecret = new Uint8Array(text.length);
    for (let at = 0; at < text.length; at++) {
      for (let length = SHORTEST_SECRET; length <= PIECE; length++) {
        if (pieces.has(text.slice(at, at + length))) isSecret.fill(1, at, at + length);
      }
    }
    const shown = (unit: string, at: number): string => {
      if (!isSecret[at]) return unit;
      return isSecret[at - 1] ? '' : '[secret]';
    };
    return text.split('').map(shown).join('');
  };
}

function piecesOf(secret: string): string[] {
  const count = Math.max(1, secret.length - PIECE + 1);
  return Array.from({ length: count }, (_, at) => secret.slice(at, at + PIECE));
}
