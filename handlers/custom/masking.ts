import querystring from 'node:querystring';

/** As in the log: blanking anything shorter would garble ordinary words, and so give it away. */
const SHORTEST_SECRET = 6;
const PIECE = 8;

const URL_PARTS = /^\w+:\/\/(?:([^/]*)@)?[^/?#]*(.*)$/;

/** Blanks secrets in someone else's words. It goes by pieces, as those words may have been cut in mid-secret. */
export function masker(secrets: string[]): (text: string) => string {
  const wholes = secrets.map((secret) => secret.trim()).filter(isLongEnough);
  const pieces = new Set(
    wholes.flatMap(secretPartsOf).filter(isLongEnough).flatMap(spellingsOf).flatMap(piecesOf),
  );

  return (text) => {
    const isSecret = new Uint8Array(text.length);
    for (const whole of wholes) {
      for (let at = text.indexOf(whole); at >= 0; at = text.indexOf(whole, at + 1))
        isSecret.fill(1, at, at + whole.length);
    }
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

function isLongEnough(secret: string): boolean {
  return secret.length >= SHORTEST_SECRET;
}

/** Pieces of a URL's scheme and host would blank the domain in every host's name, and so garble the plans. */
function secretPartsOf(secret: string): string[] {
  const [isUrl, login = '', path = ''] = URL_PARTS.exec(secret) ?? [];
  return isUrl ? [login, path] : [secret];
}

/** An error often quotes the request, with the secret as a URL or a form has it. */
function spellingsOf(secret: string): string[] {
  const inForm = new URLSearchParams({ '': secret }).toString().slice(1);
  return [secret, querystring.escape(secret), inForm];
}

function piecesOf(secret: string): string[] {
  const count = Math.max(1, secret.length - PIECE + 1);
  return Array.from({ length: count }, (_, at) => secret.slice(at, at + PIECE));
}
