import type { HandlerType } from '../contracts/handler.js';
import type { SourceType } from '../contracts/source.js';
import type { Catalog } from './load.js';
import { HandlerSchema, RootSchema, SourceSchema, SystemSchema } from './schema.js';

/** The part of JSON Schema that settings are declared in. */
export interface Shape {
  type?: string;
  description?: string;
  default?: unknown;
  enum?: string[];
  format?: string;
  pattern?: string;
  writeOnly?: boolean;
  minLength?: number;
  minimum?: number;
  maximum?: number;
  items?: Shape;
  minItems?: number;
  properties?: Record<string, Shape>;
  patternProperties?: Record<string, Shape>;
  additionalProperties?: boolean;
  required?: readonly string[];
}

export const ROOT: Shape = RootSchema;

/** Every key that each type takes: its own, and those of its section as they apply to it. */
export function outlineOf({
  systems,
  sources,
  handlers,
}: Catalog): Record<keyof Catalog, Map<string, Shape>> {
  return {
    systems: new Map(systems.map(({ type, schema }) => [type, joined(SystemSchema, schema)])),
    sources: new Map(sources.map((kind) => [kind.type, settingsOfSource(kind)])),
    handlers: new Map(handlers.map((kind) => [kind.type, settingsOfHandler(kind)])),
  };
}

/** TypeBox calls a key with a default required, since it is always there once loaded. */
export function isRequired({ required = [], properties }: Shape, key: string): boolean {
  return required.includes(key) && properties?.[key]?.default === undefined;
}

function settingsOfSource({ schema, uniqueNames }: SourceType): Shape {
  const { properties } = SourceSchema;
  const common = { ...properties, uniqueNames: { ...properties.uniqueNames, default: uniqueNames } };
  return joined({ properties: common, required: SourceSchema.required }, schema);
}

function settingsOfHandler({ schema, systems }: HandlerType): Shape {
  const { properties, required } = HandlerSchema;
  if (systems.length > 0) return joined({ properties, required: [...required, 'system'] }, schema);
  const { system: _, ...others } = properties;
  return joined({ properties: others, required }, schema);
}

function joined(common: Shape, own: Shape): Shape {
  return {
    type: 'object',
    properties: { ...common.properties, ...own.properties },
    required: [...(common.required ?? []), ...(own.required ?? [])],
    additionalProperties: false,
  };
}
