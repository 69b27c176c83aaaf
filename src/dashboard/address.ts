export type UrlQuery = Record<string, string | number | boolean | null | undefined>;

/** A view's address is in the fragment, as in `#/hosts/web1`, so it needs nothing of a server or a proxy. */
export interface Address {
  section: string;
  /** The host or event that the view is about. */
  subject: string | undefined;
  query: URLSearchParams;
}

export function currentAddress(): Address {
  const [, section = '', subject, query] = /^#\/?([^/?]*)\/?([^?]+)?(\?.*)?$/.exec(location.hash) ?? [];
  return { section, subject: subject && decode(subject), query: new URLSearchParams(query) };
}

export function linkTo(path: string[], query: UrlQuery = {}): string {
  return `#/${pathOf(path, query)}`;
}

/** Escapes every part, and leaves out the parameters that are empty. */
export function pathOf(path: string[], query: UrlQuery): string {
  const given = Object.entries(query).filter(([, value]) => (value ?? '') !== '');
  const search = new URLSearchParams(given.map(([name, value]) => [name, String(value)])).toString();
  return path.map(encodeURIComponent).join('/') + (search && `?${search}`);
}

function decode(text: string): string {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}
