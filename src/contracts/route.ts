import type { IncomingMessage } from 'node:http';
import type { TSchema } from 'typebox';
import type { Json } from './custom.js';

/** What a token allows. */
type Access = 'admin' | 'read';

/** Whose token a request came with. */
export interface Caller {
  name: string;
  access: Access;
}

/** The method and the path, by which clients name a route. A route that takes an API token is under `/api/v1`. */
export type RouteName = `${'GET' | 'POST' | 'PUT' | 'DELETE' | 'OPTIONS'} /${string}`;

/** It is in the path if the route's name has it in braces, and otherwise in the query. */
export interface Parameter<Value = unknown, Context = never> {
  description: string;
  schema: TSchema;
  /** For the reference. `parse` is what refuses its absence. */
  required?: boolean;
  /** `text` is undefined if it was not sent. An `InputError` is answered with the parameter's name before it. */
  parse: (text: string | undefined, context: Context) => Value;
}

/** What the reference says of a route. */
export interface RouteDescription<Name extends RouteName = RouteName> {
  name: Name;
  /** OpenAPI's `operationId`. */
  id: string;
  /** Which API token it takes, or whether it takes a source's own, or none. */
  right: Access | 'source' | 'none';
  summary: string;
  /** Its section of the reference, if not that of its right. */
  section?: { name: string; description: string };
  parameters?: Record<string, Parameter>;
  body?: { schema: TSchema };
  answer: TSchema;
  /** The answer's media type, where it is text and not JSON. */
  type?: string;
  /** It sends its progress first, to a caller that accepts JSON Lines. */
  streams?: true;
}

export interface RouteRequest<Body = unknown> extends Pick<IncomingMessage, 'headers' | 'socket'> {
  body: Body;
  /** What the caller's token allows, on a route that takes one. */
  access: Access;
  /** That token's name. */
  by: string;
  /** Only where the route `streams`, and the caller has asked for that. */
  progress?(message: string): void;
}

/** One route, from which it is served, checked and described, and from which clients take their types. */
export interface Route<
  Context,
  Name extends RouteName = RouteName,
  Values = Record<string, unknown>,
  Answer = unknown,
  Body = unknown,
> extends RouteDescription<Name> {
  /** It only reads, and passes over parameters that it does not know. So does any that only reads and has no query. */
  ignoresUnknownParameters?: true;
  /** A route without one refuses a body. */
  body?: { schema: TSchema; megabytes?: number; parse(bytes: Buffer): Body };
  /** Runs once all parameters and the body have been parsed. */
  handle(parameters: Values, context: Context, request: RouteRequest<Body>): Answer | Promise<Answer>;
}

/** Something that a route did, and that is no event. Whoever may read the log sees all of it. */
export interface NotedAction {
  /** A word or two, such as `pin`. */
  action: string;
  summary: string;
  /** The name of the token that asked for it. */
  by: string;
  /** The host, if it is about one. */
  name?: string;
  /** That of the events that it has led to. */
  source?: string;
  reason?: string;
  old?: Json;
}

/** Puts actions into `sexton log`. It never fails, as they have been taken by then. */
export type NoteActions = (actions: NotedAction[]) => Promise<void>;

/** What the routes of a system type or a handler type are given. */
export interface PartRouteContext<Part> {
  domain: string | undefined;
  /** Those of its type that the config has, by name. There may be none. */
  parts: ReadonlyMap<string, Part>;
  /** A route that acts must say what it did. */
  note: NoteActions;
}

export type PartRoute<Part> = Route<PartRouteContext<Part>>;

/** As much of a route as a client's types need. */
export interface Callable {
  name: RouteName;
  handle(...args: never[]): unknown;
}

type ByName<Routes extends Callable> = { [Each in Routes as Each['name']]: Each['handle'] };

type HandleOf<Routes extends Callable, Name> = Extract<
  ByName<Routes>[Name & keyof ByName<Routes>],
  Callable['handle']
>;

type InPath<Name> = Name extends `${string}{${infer Key}}${infer Rest}` ? Key | InPath<Rest> : never;

export type AnswerOf<Routes extends Callable, Name> = Awaited<ReturnType<HandleOf<Routes, Name>>>;

/** What a client sends: all of the path's parameters, and any of the query's. */
export type ParametersOf<Routes extends Callable, Name> = Record<InPath<Name>, string> & {
  [Key in keyof Parameters<HandleOf<Routes, Name>>[0]]?: string | number | boolean | null;
};
