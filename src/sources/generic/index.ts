import Type from 'typebox';
import { bearerCheck } from '../../contracts/bearer.js';
import { Secret, Section } from '../../contracts/settings.js';
import { type Received, type SourceType, UnauthorizedError } from '../../contracts/source.js';
import { LimitError } from '../../model/errors.js';
import { type Announcement, LONGEST_ID } from '../../model/events.js';
import { inField, parseLine } from '../../model/text.js';
import { parseJsonValues } from '../json.js';
import { keysOf, verifySignature } from '../standard-webhooks.js';
import { readAnnouncement } from './announcement.js';

export const MOST_EVENTS = 1000;

const schema = Section({
  token: Type.Array(Secret(), { default: [] }),
  secrets: Type.Array(Secret(), { default: [] }),
});

/** Events in sexton's own shape, from any script: one, an array, or JSON Lines. */
export const generic: SourceType<typeof schema> = {
  type: 'generic',
  schema,
  uniqueNames: true,

  flawIn({ token, secrets }) {
    if (token.length + secrets.length === 0) return 'it needs a "token", or "secrets" for signatures';
    if ([...token, ...secrets].some((secret) => secret.trim() === '')) return 'a token or secret is blank';
    if (secrets.some((secret) => keysOf(secret).length === 0))
      return 'what follows "whsec_" in a secret must be base64';
    return undefined;
  },

  create({ token, secrets }, { domain }) {
    const isBearer = bearerCheck(token);
    const keys = secrets.flatMap(keysOf);

    function read(body: Buffer, now: number): Received {
      const values = parseJsonValues(body).flat();
      if (values.length > MOST_EVENTS) {
        throw new LimitError(
          `${values.length} events are more than the limit of ${MOST_EVENTS} in one request`,
        );
      }
      const announcements = values.map((value, index) => {
        const readOne = (): Announcement => readAnnouncement(value, domain, now);
        return values.length > 1 ? inField(`event ${index + 1}`, readOne) : readOne();
      });
      return { announcements, ignored: 0 };
    }

    return {
      read,
      async receive({ headers, body, now }) {
        if (isBearer(headers.authorization)) return read(await body(), now);
        if (keys.length === 0 || headers['webhook-signature'] === undefined) {
          throw new UnauthorizedError(refusal(token.length > 0, keys.length > 0));
        }
        const raw = await body();
        const messageId = verifySignature(headers, raw, keys, now);
        return withMessageId(read(raw, now), messageId);
      },
    };
  },
};

function refusal(takesToken: boolean, takesSignature: boolean): string {
  const ways = [
    takesToken && 'its token as "Authorization: Bearer"',
    takesSignature && 'a Standard Webhooks signature',
  ];
  return `this source needs ${ways.filter(Boolean).join(', or ')}`;
}

/** A signed message keeps its id across retries, which makes duplicates of events that have no id of their own. */
function withMessageId(received: Received, messageId: string): Received {
  const id = inField('webhook-id', () => parseLine(messageId, LONGEST_ID));
  const announcements = received.announcements.map((announcement, index) => ({
    ...announcement,
    senderId: announcement.senderId ?? `${id}#${index}`,
  }));
  return { ...received, announcements };
}
