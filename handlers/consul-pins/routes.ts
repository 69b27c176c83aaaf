import { isDeepStrictEqual } from 'node:util';
import Type from 'typebox';
import type { Handler } from '../../src/contracts/handler.js';
import type { NotedAction, PartRouteContext } from '../../src/contracts/route.js';
import { InputError, quote } from '../../src/model/errors.js';
import { isMapping, tryJson } from '../../src/model/json.js';
import { decodeText } from '../../src/model/text.js';
import type { Ending } from '../../src/model/work.js';
import { hostSegment, optionalText, routeDeclarer, segment } from '../../src/toolkit/routes.js';
import { OrNull, StatusSchema, schemaOf, Text, Texts } from '../../src/toolkit/schemas.js';
import type { PinChange } from './ending.js';
import type { Pinned, PinnedService, PinReport } from './pin.js';
import type { PinService } from './service.js';

export interface PinHandler extends Handler<PinChange, Ending> {
  pins: PinService;
}

type PinHandlers = PartRouteContext<PinHandler>;

const Meta = Type.Record(Type.String(), Type.String());

const ServiceSchema = schemaOf<PinnedService>()(
  Type.Object({
    name: Text(),
    address: Text("Empty means the host's own."),
    port: Type.Integer({ minimum: 0, maximum: 65_535, description: 'Zero means none.' }),
    tags: Texts(),
    meta: Meta,
  }),
);

const PinsSchema = schemaOf<PinReport>()(
  Type.Object(
    {
      name: Text(),
      node: OrNull(Type.Object({ name: Text(), id: OrNull(Text()) }), 'The node that the pins are bound to.'),
      status: StatusSchema,
      reason: OrNull(Text()),
      meta: Meta,
      services: Type.Record(Type.String(), ServiceSchema, { description: 'By service id.' }),
    },
    { title: 'Pins' },
  ),
);

const CHANGES = { minProperties: 1, description: 'It is merged into the pins. A null unpins its key.' };

const PIN_BODIES = {
  meta: Type.Record(Type.String(), OrNull(Text()), CHANGES),
  services: Type.Record(
    Type.String(),
    OrNull(Type.Partial(ServiceSchema, { additionalProperties: false })),
    CHANGES,
  ),
};

const route = routeDeclarer<PinHandlers>();

export const pinRoutes = [
  ...routesFor('meta', 'Meta', '{"node-status":"busy"}'),
  ...routesFor('services', 'Services', '{"web":{"port":8080}}'),
];

export type PinRoute = (typeof pinRoutes)[number];

/** A pin is no event. It is stored, written and read back within the request. */
function routesFor<Kind extends keyof Pinned>(kind: Kind, noun: string, example: string) {
  const section = { name: 'Pins', description: 'A token that only reads does for a GET.' };
  const parameters = {
    name: hostSegment,
    handler: optionalText('Which `consul-pins` handler, where the config has several.'),
    wait: optionalText('It has no effect, since every answer here is waited for.'),
  };

  function parseBody(bytes: Buffer): Record<string, unknown> {
    const changes = tryJson(decodeText(bytes));
    if (isMapping(changes) && Object.keys(changes).length > 0) return changes;
    throw new InputError(`the body must be a JSON object with a key or more, such as ${example}`);
  }

  function change(
    { name, handler }: { name: string; handler: string | undefined },
    input: Record<string, unknown>,
    handlers: PinHandlers,
    by: string,
  ): Promise<PinReport> {
    return pinsOf(handler, handlers).change(name, kind, input, (before, after) =>
      handlers.note(actionsBetween(before, after).map((action) => ({ ...action, name, by }))),
    );
  }

  return [
    route({
      name: `GET /hosts/{name}/${kind}`,
      id: `get${noun}`,
      right: 'read',
      section,
      summary: "Reads a host's pins, and Consul.",
      parameters,
      answer: PinsSchema,
      handle: ({ name, handler }, handlers) => pinsOf(handler, handlers).read(name),
    }),
    route({
      name: `PUT /hosts/{name}/${kind}`,
      id: `pin${noun}`,
      right: 'admin',
      section,
      summary: `Pins ${kind} in Consul.`,
      parameters,
      body: { schema: PIN_BODIES[kind], parse: parseBody },
      answer: PinsSchema,
      handle: (target, handlers, { body, by }) => change(target, body, handlers, by),
    }),
    route({
      name: `DELETE /hosts/{name}/${kind}/{key}`,
      id: `unpin${noun}`,
      right: 'admin',
      section,
      summary: 'Unpins one.',
      parameters: { ...parameters, key: segment("A meta key, or a service's id.") },
      answer: PinsSchema,
      handle: ({ key, ...target }, handlers, { by }) => change(target, { [key]: null }, handlers, by),
    }),
  ];
}

function pinsOf(handler: string | undefined, { parts }: PinHandlers): PinService {
  const names = [...parts.keys()];
  if (names.length === 0) throw new InputError('the config has no handler of type consul-pins');

  const name = handler ?? (names.length === 1 ? names[0] : undefined);
  if (name === undefined) throw new InputError(`handler: say which of ${names.join(', ')} is meant`);
  const chosen = parts.get(name);
  if (chosen) return chosen.pins;
  throw new InputError(`handler: ${quote(name)} keeps no pins (configured: ${names.join(', ')})`);
}

type PinAction = Pick<NotedAction, 'action' | 'summary' | 'old'>;

/** One for each pin that differs, so an owner that only repeats itself adds nothing to the log. */
function actionsBetween(before: Pinned | undefined, after: Pinned | undefined): PinAction[] {
  const [was, is] = [pinsIn(before), pinsIn(after)];
  return [...new Set([...was.keys(), ...is.keys()])].flatMap((subject) => {
    const [earlier, value] = [was.get(subject), is.get(subject)];
    if (isDeepStrictEqual(earlier, value)) return [];
    const old = typeof earlier === 'object' ? { ...earlier } : earlier;
    return value === undefined
      ? { action: 'unpin', summary: `unpin ${subject}`, old }
      : { action: 'pin', summary: `pin ${subject} as ${JSON.stringify(value)}`, old };
  });
}

function pinsIn(pinned: Pinned | undefined): Map<string, string | PinnedService> {
  const pins = new Map<string, string | PinnedService>();
  for (const [key, value] of Object.entries(pinned?.meta ?? {})) pins.set(`meta ${key}`, value);
  for (const [id, service] of Object.entries(pinned?.services ?? {})) pins.set(`service ${id}`, service);
  return pins;
}
