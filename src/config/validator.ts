import { resolve } from 'node:path';
import { Ajv, type ErrorObject } from 'ajv';
import type { Static, TObject, TSchema } from 'typebox';
import { messageOf, quote } from '../model/errors.js';
import { formats } from '../toolkit/settings.js';
import type { ConfigFile, KeyPath } from './file.js';
import { isPlainHeader, secretsInHeader } from './headers.js';

const EXPECTED: Record<string, string> = {
  object: 'a mapping of settings',
  array: 'a list',
  string: 'text',
  integer: 'a whole number',
  number: 'a number',
  boolean: 'true or false',
};

/** Checks settings against schemas, fills in defaults, and tells the file what is wrong in an operator's words. */
export class Validator {
  /** The value of every `Secret` seen so far. */
  readonly secrets: string[] = [];
  private readonly ajv = new Ajv({
    allErrors: true,
    useDefaults: true,
    // Values from the environment are all text, and one value may stand for a list of one.
    coerceTypes: 'array',
    verbose: true,
    validateSchema: false,
    formats: { path: true, header: true },
  });

  constructor(private readonly file: ConfigFile) {
    for (const name of formats.keys())
      this.ajv.addFormat(name, (text) => flawInFormat(name, text) === undefined);
  }

  accepts<Schema extends TObject>(schema: Schema, value: unknown, path: KeyPath): value is Static<Schema> {
    const validate = this.ajv.compile(schema);
    if (validate(value)) {
      this.finish(schema, value);
      return true;
    }
    for (const error of validate.errors ?? []) {
      const [key, problem] = explain(error);
      this.file.complain([...path, ...pathOf(error), ...key], problem);
    }
    return false;
  }

  /** Makes paths absolute and notes secrets, wherever the schema has them. */
  private finish(schema: TSchema, value: unknown, name = ''): unknown {
    const { format, writeOnly, items, properties, patternProperties } = schema as Annotations;
    if (typeof value === 'string') {
      if (format === 'header') this.noteHeader(name, value);
      else if (writeOnly) this.secrets.push(value);
      return format === 'path' ? resolve(this.file.folder, value) : value;
    }
    if (items && Array.isArray(value)) return value.map((item) => this.finish(items, item));

    const mapping = value as Record<string, unknown>;
    for (const [key, property] of Object.entries(properties ?? {})) {
      if (mapping[key] !== undefined) mapping[key] = this.finish(property, mapping[key]);
    }
    for (const property of Object.values(patternProperties ?? {})) {
      for (const [key, item] of Object.entries(mapping)) mapping[key] = this.finish(property, item, key);
    }
    return value;
  }

  /** What comes from the environment is a secret in any header. */
  private noteHeader(name: string, value: string): void {
    const isPlain = isPlainHeader(name) && this.file.variablesIn([value]).length === 0;
    if (!isPlain) this.secrets.push(...secretsInHeader(name, value));
  }
}

interface Annotations {
  format?: string;
  writeOnly?: boolean;
  items?: TSchema;
  properties?: Record<string, TSchema>;
  patternProperties?: Record<string, TSchema>;
}

function flawInFormat(name: string, text: string): string | undefined {
  try {
    formats.get(name)?.(text);
    return undefined;
  } catch (error) {
    return messageOf(error);
  }
}

function pathOf({ instancePath }: ErrorObject): KeyPath {
  return instancePath
    .split('/')
    .slice(1)
    .map((part) => part.replaceAll('~1', '/').replaceAll('~0', '~'));
}

function explain({ keyword, params, message, data, parentSchema }: ErrorObject): [KeyPath, string] {
  switch (keyword) {
    case 'additionalProperties':
      return [[params.additionalProperty], unknownKey(params.additionalProperty, parentSchema?.properties)];
    case 'required':
      return [[params.missingProperty], 'is missing'];
    case 'type':
      return [[], `must be ${EXPECTED[params.type] ?? params.type}`];
    case 'enum':
      return [[], `${quote(data)} is not one of ${params.allowedValues.join(', ')}`];
    case 'format':
      return [[], flawInFormat(params.format, String(data)) ?? 'is not valid'];
    case 'pattern':
      return [[], `is not in the right form. ${parentSchema?.description ?? `It ${message}`}`];
    case 'minLength':
    case 'minItems':
    case 'minProperties':
      return [[], params.limit === 1 ? 'is empty' : String(message)];
    default:
      return [[], String(message)];
  }
}

function unknownKey(key: string, properties: object = {}): string {
  const known = Object.keys(properties);
  const plain = (name: string): string => name.toLowerCase().replace(/[-_]|s$/g, '');
  const meant = known.find((name) => plain(name) === plain(key));
  return meant
    ? `unknown key; did you mean "${meant}"?`
    : `unknown key; the keys here are ${known.join(', ')}`;
}
