import Type from 'typebox';
import { Parsed, Path, Secret, Section } from '../contracts/settings.js';
import { parseEndpoint } from '../model/addresses.js';

const SentinelAddress = Parsed('sentinel', (text) => parseEndpoint(text, 26379));

export const SentinelSchema = Section(
  {
    servers: Type.Array(SentinelAddress(), {
      minItems: 1,
      description: 'Every sentinel, as `host` or `host:port`. The default port is 26379.',
    }),
    username: Type.Optional(Type.String({ description: 'An account on the sentinels.' })),
    password: Type.Optional(Secret({ description: "The sentinels' password. That of Redis is in `redis`." })),
  },
  { description: "Find Redis through Sentinel. The host in `redis` is then the master's name." },
);

export const RedisTlsSchema = Section(
  {
    ca: Type.Optional(Path({ description: "A PEM file of the authority behind the servers' certificates." })),
    cert: Type.Optional(Path({ description: "A PEM file of sexton's certificate, where they ask for one." })),
    key: Type.Optional(Path({ description: 'A PEM file of its private key, with no passphrase.' })),
  },
  { description: 'For a `rediss://` URL. It holds for the sentinels too.' },
);
