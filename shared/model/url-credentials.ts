import { WeirError } from './errors.ts';

export interface UrlCredentials {
  /** Without the user and the password. */
  url: string;
  username: string | undefined;
  password: string | undefined;
}

const BEFORE_NEXT_URL = /,\s*(?=[a-z][\w+.-]*:\/\/)/i;
const QUERY_CREDENTIAL = /^(user|password)=(.*)$/s;

function decode(text: string | undefined): string | undefined {
  try {
    return text ? decodeURIComponent(text) : undefined;
  } catch {
    // A lone % is no escape, so it is part of the password.
    return text;
  }
}

/** A broker's URL may list several hosts, which `URL` cannot parse. No error repeats any of it. */
export function splitCredentials(text: string): UrlCredentials {
  const found: Record<string, string | undefined> = {};
  const withoutUser = (url: string): string => {
    const [, scheme = '', user, rest] = /^([^:/]*:\/\/)?(.*)@(.*)$/s.exec(url) ?? [];
    if (user === undefined) return url;
    if (/[/?#]/.test(user)) {
      throw new WeirError('INVALID_INPUT', 'It is not clear where the user and password in the URL end.', {
        hint: 'In them write / as %2F, ? as %3F and # as %23, and after the host write @ as %40.',
      });
    }
    const [username, ...password] = user.split(':');
    found.user ??= decode(username);
    found.password ??= decode(password.join(':'));
    return `${scheme}${rest}`;
  };
  const [address, ...query] = text.split(BEFORE_NEXT_URL).map(withoutUser).join(',').split('?');
  const kept = query
    .join('?')
    .split('&')
    .filter((parameter) => {
      const [, name, value] = QUERY_CREDENTIAL.exec(parameter) ?? [];
      if (name) found[name] = decode(value);
      return parameter !== '' && !name;
    });
  const url = kept.length > 0 ? `${address}?${kept.join('&')}` : address!;
  return { url, username: found.user, password: found.password };
}
