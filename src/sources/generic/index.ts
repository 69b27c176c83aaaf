import type { IncomingHttpHeaders } from 'node:http';
import { Section } from '../../contracts/settings.js';
import type { Received, SourceType } from '../../contracts/source.js';
import { InputError } from '../../model/errors.js';
import { inField } from '../../model/text.js';
import { allowOrigin, binaryAttributes, identityOf } from '../cloudevents.js';
import { parseJsonValues } from '../json.js';
import { gather, type Reading, refuseTooMany, valuesIfJson } from '../readings.js';
import {
  credentialSettings,
  flawInCredentials,
  type Proof,
  receiveVerified,
  withMessageId,
} from '../token-or-signature.js';
import { readAnnouncement } from './announcement.js';
import { Dialect, dialectSettings, isPlainEvent } from './dialect.js';

export { MOST_EVENTS } from '../readings.js';

const schema = Section({ ...credentialSettings, ...dialectSettings });

/** Events from any script or product: in sexton's own shape, in an envelope, or under the sender's own names. */
export const generic: SourceType<typeof schema> = {
  type: 'generic',
  schema,
  uniqueNames: true,
  takesInventory: true,
  flawIn: flawInCredentials,

  create(settings, { domain }) {
    const dialect = new Dialect(settings, domain);

    /** If one is bad, the whole request is. */
    function readAll(values: unknown[], now: number): Received {
      refuseTooMany(values);
      const readings = values.map((value, index) => {
        const readOne = (): Reading =>
          dialect.covers(value) ? dialect.read(value, now) : readAnnouncement(value, domain, now);
        return values.length > 1 ? inField(`event ${index + 1}`, readOne) : readOne();
      });
      return gather(readings);
    }

    function read(body: Buffer, now: number, headers: IncomingHttpHeaders = {}, proof?: Proof): Received {
      const attributes = binaryAttributes(headers);
      if (!attributes) return readAll(parseJsonValues(body).flat(), now);

      // The data of a binary CloudEvent may be in any format, or absent.
      const data = valuesIfJson(body) ?? [];
      const values = data.flat();
      if (values.length > 0 && values.every(isPlainEvent)) {
        const received = readAll(values, now);
        const lendsId = proof !== 'signature' && attributes.id && attributes.source;
        return lendsId ? withMessageId(received, identityOf(attributes)) : received;
      }
      if (proof === 'signature')
        throw new InputError('a signature does not cover the ce- headers; use structured mode, or a token');
      if (data.length > 1) throw new InputError('the body of a binary CloudEvent must be one JSON value');
      return gather([dialect.read({ ...attributes, data: data[0] }, now)]);
    }

    return {
      read,
      receive: receiveVerified(settings, (body, { now, headers }, proof) => read(body, now, headers, proof)),
      preflight: allowOrigin,
    };
  },
};
