import { kindOfUrl } from '../../../shared/model/broker-kind.ts';
import { loginKindOf } from '../../../shared/model/connection.ts';
import type { LoginKind, Profile } from '../../../shared/model/connection.ts';
import { WeirError } from '../../../shared/model/errors.ts';
import type { Secrets } from '../../../shared/model/secrets.ts';
import { splitCredentials } from '../../../shared/model/url-credentials.ts';
import { brokerKinds } from '../../brokers/registry.ts';
import { oauth2Url } from '../../net/oauth2.ts';

export interface ConnectionDraft {
  profile: Profile;
  secrets?: Secrets | undefined;
  replaces?: string | undefined;
  basedOn?: Profile | undefined;
}

const LOGIN_NAMES: Record<LoginKind, string> = {
  token: 'a token',
  oauth2: 'OAuth2',
  password: 'a user and password',
  nkey: 'an NKey',
  creds: 'a creds file',
  'aws-iam': 'AWS IAM',
};

function withoutUrlCredentials(draft: ConnectionDraft, takesToken: boolean): ConnectionDraft {
  const { url, username, password } = splitCredentials(draft.profile.url);
  const profile = { ...draft.profile, url, name: draft.profile.name.replace(/(?<=:\/\/).*@/s, '') };
  if (username === undefined && password === undefined) return { ...draft, profile };
  const given = profile.login?.kind === 'password' ? profile.login : undefined;
  if (password === undefined && takesToken && !given) {
    // NATS writes a token where the user would be.
    return {
      ...draft,
      profile: { ...profile, token: { kind: 'held' } },
      secrets: { ...draft.secrets, token: username! },
    };
  }
  const login = { ...given, kind: 'password' as const, username: username ?? given?.username ?? '' };
  if (password === undefined) return { ...draft, profile: { ...profile, login } };
  return {
    ...draft,
    profile: { ...profile, login: { ...login, password: { kind: 'held' } } },
    secrets: { ...draft.secrets, password },
  };
}

function checkAwsLogin(login: Extract<Profile['login'], { kind: 'aws-iam' }>): void {
  const { profile, accessKeyId, secretAccessKey, sessionToken, roleArn, roleSessionName, externalId } = login;
  const hasKey = Boolean(accessKeyId ?? secretAccessKey ?? sessionToken);
  if (hasKey && profile) throw new WeirError('INVALID_INPUT', 'Give an AWS profile or an access key, not both.');
  if (hasKey && !(accessKeyId && secretAccessKey)) {
    throw new WeirError('INVALID_INPUT', 'An AWS access key needs both its id and its secret.');
  }
  if (!roleArn && (roleSessionName ?? externalId)) {
    throw new WeirError('INVALID_INPUT', 'A session name or an external id needs the AWS role that it is for.');
  }
}

function checkRegistryLogin(profile: Profile): void {
  const { bearer, username } = profile.schemaRegistry ?? {};
  if (bearer && username !== undefined) {
    throw new WeirError('INVALID_INPUT', 'A schema registry takes a user and password or a token, not both.');
  }
  if (bearer?.kind === 'oauth2') oauth2Url(bearer);
  if (bearer?.kind === 'shared' && !profile.token && profile.login?.kind !== 'oauth2') {
    throw new WeirError('INVALID_INPUT', 'The connection has no token to share with its schema registry.', {
      hint: 'Sign in with OAuth2 or a token, or give the registry credentials of its own.',
    });
  }
}

/** Moves credentials out of the URL, before anything can store or show it, and checks that the broker takes them. */
export function settleLogin(given: ConnectionDraft): ConnectionDraft {
  const kind = kindOfUrl(given.profile.url, brokerKinds());
  const draft = withoutUrlCredentials(given, kind?.logins.includes('token') ?? false);
  const { token, login } = draft.profile;
  if (token && login) {
    throw new WeirError(
      'INVALID_INPUT',
      `A connection signs in with a token or with ${LOGIN_NAMES[login.kind]}, not both.`,
    );
  }
  const chosen = loginKindOf(draft.profile);
  if (kind && chosen && !kind.logins.includes(chosen)) {
    throw new WeirError('INVALID_INPUT', `Weir does not sign in to ${kind.title} with ${LOGIN_NAMES[chosen]}.`, {
      hint: `Use ${kind.logins.map((name) => LOGIN_NAMES[name]).join(' or ')}.`,
    });
  }
  if (login?.kind === 'password' && login.username === '') {
    throw new WeirError('INVALID_INPUT', 'A password needs a user name.');
  }
  if (login?.kind === 'oauth2') oauth2Url(login);
  if (login?.kind === 'aws-iam') checkAwsLogin(login);
  checkRegistryLogin(draft.profile);
  const takesExtensions = kind?.fields.includes('saslExtensions') && (chosen === 'token' || chosen === 'oauth2');
  if (kind && draft.profile.saslExtensions && !takesExtensions) {
    throw new WeirError('INVALID_INPUT', 'SASL extensions are sent only to Kafka, with OAuth2 or a token.');
  }
  if (draft.profile.tunnel?.host.includes('@')) {
    throw new WeirError('INVALID_INPUT', "Give the tunnel's user and password apart from its host.");
  }
  return draft;
}
