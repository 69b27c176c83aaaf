import { type Document, type ErrorCode, isMap, isNode, visit } from 'yaml';

export interface SyntaxFlaw {
  offset: number;
  problem: string;
}

const QUOTE_IT = 'put a value in quotes if it starts with punctuation, or holds ": " or "${NAME}"';

/** The parser's own messages quote the text, which may be a secret. */
const PROBLEMS: Partial<Record<ErrorCode, string>> = {
  BAD_DQ_ESCAPE: 'a backslash in double quotes starts an escape; use single quotes',
  BAD_INDENT: 'the indentation is uneven, or a bracket above is not closed',
  BLOCK_AS_IMPLICIT_KEY: 'the next line is indented too far, or a value that holds ": " needs quotes',
  DUPLICATE_KEY: 'this key is given twice',
  MISSING_CHAR: 'a quote, bracket, comma or colon is missing, or the indentation is uneven',
  MULTILINE_IMPLICIT_KEY: 'expected "key: value", with a space after the colon',
  MULTIPLE_DOCS: 'a second document starts here, and a config is one',
  TAB_AS_INDENT: 'indent with spaces, not tabs',
  TAG_RESOLVE_FAILED: 'a value that starts with "!" needs quotes',
};

/** Undoes what editors and web pages do to line ends and spaces. */
export function normaliseSpace(text: string): string {
  return text.replace(/\r\n?/g, '\n').replace(/^[ \u00a0]*(?:[\w.-]+:[ \u00a0]+)?/gm, (start) => {
    return start.replaceAll('\u00a0', ' ');
  });
}

/** The first thing that is not YAML, or that YAML reads in a way that nobody means. */
export function findSyntaxFlaw(document: Document): SyntaxFlaw | undefined {
  const [error] = [...document.errors, ...document.warnings];
  if (error) {
    return { offset: error.pos[0], problem: PROBLEMS[error.code] ?? `this is not valid YAML; ${QUOTE_IT}` };
  }

  const flaws: SyntaxFlaw[] = [];
  const note = (node: unknown, problem: string): void => {
    flaws.push({ offset: (isNode(node) && node.range?.[0]) || 0, problem });
  };
  if (!isMap(document.contents)) note(undefined, 'expected settings such as "listen: 127.0.0.1:8470"');
  visit(document, {
    Alias(_, alias) {
      if (!alias.resolve(document)) note(alias, 'a value that starts with "*" needs quotes');
    },
    // To YAML, `{dryRun:true}` is one key without a value, and `{token: a,b}` has the token "a".
    Pair(_, { key, value }) {
      if (value === null)
        note(key, 'inside { }, a colon needs a space after it, and a comma in a value needs quotes');
    },
  });
  return flaws[0];
}
