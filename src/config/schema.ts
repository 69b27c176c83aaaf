import Type, { type Static } from 'typebox';
import { Cidr, Duration, HostName, Parsed, Path, Period, Secret, Section } from '../contracts/settings.js';
import { parseNameGlob } from '../model/names.js';
import { parseProtectRule } from '../model/protection.js';
import { DEFAULT_LISTEN, parseListen } from './listen.js';
import { NotifySchema } from './notify.js';

function parseRedisUrl(text: string): URL {
  // The message must not repeat the URL, which may hold a password.
  if (/^rediss?:\/\//.test(text) && URL.canParse(text)) return new URL(text);
  throw new Error('expected a URL such as redis://host:6379 or rediss://user:password@host:6380/0');
}

const Listen = Parsed('listen', parseListen);
const RedisUrl = Parsed('redis-url', parseRedisUrl);
const NameGlob = Parsed('name-glob', parseNameGlob);
const ProtectRule = Parsed('protect-rule', parseProtectRule);

/** Each entry is checked against the schema of its own `type` afterwards. */
const Entries = Type.Record(Type.String(), Type.Object({ type: Type.String() }), { default: {} });

export const RootSchema = Section({
  listen: Listen({ default: DEFAULT_LISTEN }),
  tls: Type.Optional(
    Section(
      {
        cert: Path({ description: "A PEM file of the server's certificate, followed by its chain." }),
        key: Path({ description: 'A PEM file of its private key, with no passphrase.' }),
      },
      { description: 'Serve HTTPS in place of HTTP.' },
    ),
  ),
  trustedProxies: Type.Optional(
    Type.Array(Cidr(), {
      description:
        'The addresses or CIDRs of reverse proxies, whose `X-Forwarded-For` says who failed to log in.',
    }),
  ),
  dataDir: Path({ default: './data' }),
  redis: Type.Optional(RedisUrl({ writeOnly: true })),
  allowEviction: Type.Boolean({ default: false }),
  adminToken: Type.Optional(Secret()),
  readToken: Type.Optional(
    Secret({ description: 'A second Bearer token for the API and the dashboard, which can only read.' }),
  ),
  domain: Type.Optional(HostName()),
  dryRun: Type.Boolean({ default: false }),
  protect: Type.Array(ProtectRule(), { default: [] }),
  brake: Section(
    { machines: Type.Integer({ minimum: 0, default: 100 }), per: Period({ default: '10m' }) },
    { default: {} },
  ),
  patience: Duration({ default: '15m' }),
  bootWindow: Duration({ default: '1h' }),
  retry: Section(
    {
      first: Period({ default: '1s' }),
      max: Period({ default: '30s' }),
      for: Duration({ default: '24h' }),
    },
    { default: {} },
  ),
  backlog: Type.Integer({ minimum: 1, default: 1_000_000 }),
  log: Section(
    {
      level: Type.Enum(['debug', 'info', 'warn', 'error', 'silent'], { default: 'info' }),
      format: Type.Enum(['auto', 'json', 'pretty'], { default: 'auto' }),
    },
    { default: {} },
  ),
  sweep: Section(
    {
      inventory: Type.Array(Type.String(), { default: [] }),
      scope: Type.Array(NameGlob(), { default: [] }),
      every: Type.Optional(Period()),
      apply: Type.Boolean({ default: false }),
      grace: Period({ default: '1h' }),
    },
    { default: {} },
  ),
  notify: Type.Optional(NotifySchema),
  systems: Entries,
  sources: Entries,
  handlers: Entries,
});

/** What every system, source and handler takes, beside the settings of its type. */
export const SystemSchema = Section({ type: Type.String() });

export const SourceSchema = Section({
  type: Type.String(),
  system: Type.Optional(Type.String()),
  uniqueNames: Type.Optional(Type.Boolean()),
  confirmWith: Type.Array(Type.String(), { default: [] }),
});

export const HandlerSchema = Section({
  type: Type.String(),
  system: Type.Optional(Type.String()),
  dryRun: Type.Boolean({ default: false }),
  after: Type.Array(Type.String(), { default: [] }),
  deadline: Period({ default: '5m' }),
});

export type RootSettings = Static<typeof RootSchema>;
export type SystemSettings = Static<typeof SystemSchema>;
export type SourceSettings = Static<typeof SourceSchema>;
export type HandlerSettings = Static<typeof HandlerSchema>;
