import type { IncomingHttpHeaders } from 'node:http';
import type { Received, SourceType } from '../../contracts/source.js';
import { InputError, quote } from '../../model/errors.js';
import { isMapping } from '../../model/json.js';
import { flatMap } from '../../model/lists.js';
import { inField } from '../../model/text.js';
import { Section } from '../../toolkit/settings.js';
import { receiveVerified, type VerifiedBy, webhookAuth } from '../authentication.js';
import { allowOrigin, binaryAttributes, identityOf } from '../cloudevents.js';
import {
  type ParsedMessage,
  parseJsonValues,
  refuseTooMany,
  toReceived,
  valuesIfJson,
  withMessageId,
} from '../messages.js';
import { Dialect, dialectSettings, isPlainEvent } from './dialect.js';
import { itemsListedAt, nothingAt, parseSelect } from './paths.js';
import { describeValue, readIncomingEvent } from './plain-event.js';

const schema = Section({ ...webhookAuth.settings, ...dialectSettings });

/** Events from any script or product: in sexton's own shape, in an envelope, or under the sender's own names. */
export const generic: SourceType<typeof schema> = {
  type: 'generic',
  description:
    "Takes [sexton's own events](events.md), and those of [other senders](../guides/senders.md). It needs `token`, `secrets` or both.",
  schema,
  uniqueNames: true,
  takesInventory: true,
  flawIn: webhookAuth.flawIn,

  create(settings, { domain }) {
    const dialect = new Dialect(settings, domain);
    const select = settings.select === undefined ? undefined : parseSelect(settings.select);

    /** A way to read each event in a value, so that they can be counted first. */
    function readersOf(value: unknown, now: number): (() => ParsedMessage)[] {
      const items = select === undefined ? undefined : itemsListedAt(value, select);
      if (select === undefined || (!items && isPlainEvent(value)))
        return [
          () => (dialect.covers(value) ? dialect.read(value, now) : readIncomingEvent(value, domain, now)),
        ];

      // To ignore it would lose every event of a sender whose path is misspelt.
      if (!items || !isMapping(value)) throw nothingAt(select, value);
      if (items.length === 0) return [() => ({ ignored: `the list at ${quote(select)} is empty` })];
      return items.map((item, index) => () => {
        if (isMapping(item)) return dialect.readItem(item, index, value, now);
        throw new InputError(`select: expected objects at ${quote(select)}, not ${describeValue(item)}`);
      });
    }

    /** If one is bad, the whole request is. */
    function readAll(values: unknown[], now: number): Received {
      refuseTooMany(values);
      const readers = flatMap(values, (value) => readersOf(value, now));
      refuseTooMany(readers);
      const parsed = readers.map((readOne, index) =>
        readers.length > 1 ? inField(`event ${index + 1}`, readOne) : readOne(),
      );
      return toReceived(parsed);
    }

    function read(body: Buffer, now: number, headers: IncomingHttpHeaders = {}, by?: VerifiedBy): Received {
      const attributes = binaryAttributes(headers);
      if (!attributes) return readAll(parseJsonValues(body).flat(), now);

      // The data of a binary CloudEvent may be in any format, or absent.
      const data = valuesIfJson(body) ?? [];
      const values = data.flat();
      if (values.length > 0 && values.every(isPlainEvent)) {
        const received = readAll(values, now);
        const lendsId = by !== 'signature' && attributes.id && attributes.source;
        return lendsId ? withMessageId(received, identityOf(attributes)) : received;
      }
      if (by === 'signature')
        throw new InputError('a signature does not cover the ce- headers; use structured mode, or a token');
      if (data.length > 1) throw new InputError('the body of a binary CloudEvent must be one JSON value');
      const event = { ...attributes, data: data[0] };
      return select === undefined ? toReceived([dialect.read(event, now)]) : readAll([event], now);
    }

    return {
      read,
      receive: receiveVerified(webhookAuth.credentials(settings), (body, { now, headers }, by) =>
        read(body, now, headers, by),
      ),
      preflight: allowOrigin,
    };
  },
};
