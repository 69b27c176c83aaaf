import { type Catalog, ENTRY_NAME } from './load.js';
import { isRequired, outlineOf, ROOT, type Shape } from './outline.js';

type JsonSchema = Record<string, unknown>;

/** What it stands for is known only to the loader, so it passes for any value. */
const PLACEHOLDER = '\\$\\{[^}]+\\}';

/** YAML's types that the loader turns into each of the schemas' types, and the text that it takes for one. */
const SCALARS: Record<string, { types: string[]; text?: string }> = {
  string: { types: ['string', 'number', 'boolean'] },
  integer: { types: ['integer', 'string'], text: '^\\d+$' },
  number: { types: ['number', 'string'], text: '^[\\d.]+$' },
  boolean: { types: ['boolean', 'string'], text: '^(true|false)$' },
};

/**
 * The config as it is written, for editors. The loader's own schemas describe it after `${...}` is filled in and
 * empty keys are dropped, so each is loosened here. Draft 7 is the one that editors know best.
 */
export function configJsonSchema(catalog: Catalog): JsonSchema {
  const root = asWritten(ROOT);
  const properties = root.properties as Record<string, JsonSchema>;
  for (const [section, types] of Object.entries(outlineOf(catalog))) {
    properties[section] = {
      description: ROOT.properties?.[section]?.description,
      type: ['object', 'null'],
      propertyNames: { pattern: ENTRY_NAME.source },
      additionalProperties: entryOf(types),
    };
  }
  return { $schema: 'http://json-schema.org/draft-07/schema#', title: 'sexton.yaml', ...root };
}

function entryOf(types: Map<string, Shape>): JsonSchema {
  return {
    type: ['object', 'null'],
    required: ['type'],
    properties: { type: asWritten({ enum: [...types.keys()] }) },
    allOf: [...types].map(([type, settings]) => ({
      if: { type: 'object', required: ['type'], properties: { type: { const: type } } },
      // biome-ignore lint/suspicious/noThenProperty: it is JSON Schema's keyword, and no function.
      then: asWritten(settings),
    })),
  };
}

function asWritten(shape: Shape, mayBeEmpty = false): JsonSchema {
  const empty = mayBeEmpty ? ['null'] : [];
  return { description: shape.description, default: shape.default, ...constraintsOf(shape, empty) };
}

function constraintsOf(shape: Shape, empty: string[]): JsonSchema {
  const { type = '', items, minItems, minLength, minimum, maximum } = shape;
  if (shape.enum)
    return { anyOf: [{ enum: shape.enum }, { type: ['string', ...empty], pattern: PLACEHOLDER }] };
  if (items)
    return {
      anyOf: [{ type: 'array', minItems, items: asWritten(items, true) }, constraintsOf(items, empty)],
    };
  if (type === 'object') return { type: ['object', ...empty], ...keysOf(shape) };

  const scalar = SCALARS[type];
  if (!scalar) return {};
  const text = shape.pattern ?? scalar.text;
  return {
    type: [...scalar.types, ...empty],
    pattern: text && `${PLACEHOLDER}|${text}`,
    minLength,
    minimum,
    maximum,
  };
}

function keysOf(shape: Shape): JsonSchema {
  const [anyKey] = Object.values(shape.patternProperties ?? {});
  if (anyKey) return { additionalProperties: asWritten(anyKey, true) };

  const keys = Object.entries(shape.properties ?? {});
  const required = keys.map(([key]) => key).filter((key) => isRequired(shape, key));
  return {
    required: required.length > 0 ? required : undefined,
    properties: Object.fromEntries(
      keys.map(([key, value]) => [key, asWritten(value, !required.includes(key))]),
    ),
    additionalProperties: shape.additionalProperties,
  };
}
