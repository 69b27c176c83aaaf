export const NOTICE = '<!-- "npm run reference" writes this page from the code. See scripts/reference/. -->';

export const code = (text: string): string => `\`${text}\``;

/** The formatter lines the columns up. */
export function table(head: string[], rows: string[][]): string {
  return [head, head.map(() => '---'), ...rows]
    .map((cells) => `| ${cells.map((cell) => cell.replaceAll('|', '\\|')).join(' | ')} |`)
    .join('\n');
}

export function oneOf(words: readonly string[]): string {
  return new Intl.ListFormat('en-GB', { type: 'disjunction' }).format(words.map(code));
}

export const page = (blocks: string[]): string => `${blocks.filter(Boolean).join('\n\n')}\n`;
