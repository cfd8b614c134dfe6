// Amazon MSK takes a presigned request as an OAUTHBEARER token. Loaded only for a connection that signs in so.

import { fromEnv, fromIni, fromTemporaryCredentials, fromTokenFile } from '@aws-sdk/credential-providers';
import { generateAuthTokenFromCredentialsProvider } from 'aws-msk-iam-sasl-signer-js';
import { messageOf, WeirError } from '../../shared/model/errors.ts';
import { Log } from '../log/log.ts';
import type { TokenProvider } from './credentials.ts';

const log = new Log('net');

export interface AwsIamOptions {
  region?: string | undefined;
  profile?: string | undefined;
  accessKeyId?: string | undefined;
  secretAccessKey?: TokenProvider | undefined;
  sessionToken?: TokenProvider | undefined;
  roleArn?: string | undefined;
  roleSessionName?: string | undefined;
  externalId?: string | undefined;
}

type AwsProvider = ReturnType<typeof fromEnv>;
type AwsCredentials = Awaited<ReturnType<AwsProvider>>;

export const AWS_REFUSAL_HINT =
  "Check the AWS credentials and region, that their policy allows kafka-cluster:Connect, and that this is the cluster's IAM port.";

const MSK_HOST = /\.kafka(?:-serverless)?\.([a-z\d-]+)\.amazonaws\.com\b/i;
const TOKEN_LIFE_MS = 900_000;
/** Spares a profile's command, or STS, a call for each broker. */
const CREDENTIALS_KEPT_MS = 60_000;
const STS_TIMEOUT_MS = 8000;

function regionOf({ region }: AwsIamOptions, brokerUrl: string): string {
  const { AWS_REGION, AWS_DEFAULT_REGION } = process.env;
  const found = region ?? MSK_HOST.exec(brokerUrl)?.[1]?.toLowerCase() ?? (AWS_REGION || AWS_DEFAULT_REGION);
  if (found) return found;
  throw new WeirError('INVALID_INPUT', "AWS IAM needs the cluster's region, and the brokers' names do not tell it.", {
    hint: 'Give the AWS region in the connection, or set AWS_REGION.',
  });
}

/** Not the SDK's default chain, which ends by asking a metadata address on whatever network this computer is. */
function sourceOf(options: AwsIamOptions, region: string): { name: string; provider: AwsProvider } {
  const { profile, accessKeyId, secretAccessKey, sessionToken, roleArn, roleSessionName, externalId } = options;
  const requestHandler = { connectionTimeout: STS_TIMEOUT_MS, socketTimeout: STS_TIMEOUT_MS };
  const clientConfig = { region, maxAttempts: 1, requestHandler };
  if (roleArn) {
    const { name, provider } = sourceOf({ ...options, roleArn: undefined }, region);
    const params = { RoleArn: roleArn, RoleSessionName: roleSessionName ?? 'weir', ExternalId: externalId };
    return {
      name: `the role ${roleArn}, assumed with ${name}`,
      provider: fromTemporaryCredentials({ masterCredentials: provider, params, clientConfig }),
    };
  }
  if (accessKeyId && secretAccessKey) {
    const provider = async (): Promise<AwsCredentials> => ({
      accessKeyId,
      secretAccessKey: await secretAccessKey(),
      ...(sessionToken && { sessionToken: await sessionToken() }),
    });
    return { name: "the connection's access key", provider };
  }
  const { env } = process;
  if (!profile && env.AWS_ACCESS_KEY_ID) return { name: 'the environment', provider: fromEnv() };
  if (!profile && !env.AWS_PROFILE && env.AWS_WEB_IDENTITY_TOKEN_FILE) {
    return { name: 'the web identity token', provider: fromTokenFile({ clientConfig }) };
  }
  const chosen = profile ?? (env.AWS_PROFILE || 'default');
  return { name: `the profile "${chosen}"`, provider: fromIni({ profile: chosen, ignoreCache: true, clientConfig }) };
}

/** Signs a new token for every sign-in, and gets new credentials before they would expire within a token's life. */
export function awsIamTokens(
  options: AwsIamOptions,
  brokerUrl: string,
): { token: TokenProvider; describe: () => string } {
  let current: { credentials: AwsCredentials; renewAt: number } | undefined;
  let renewing: Promise<AwsCredentials> | undefined;

  async function renew(region: string): Promise<AwsCredentials> {
    const { name, provider } = sourceOf(options, region);
    try {
      const credentials = await provider();
      const expiresAt = credentials.expiration?.getTime();
      if (expiresAt !== undefined && expiresAt <= Date.now()) throw new Error('They have expired.');
      const soonest = Math.min(Date.now() + CREDENTIALS_KEPT_MS, expiresAt ?? Infinity);
      current = { credentials, renewAt: Math.max(soonest, (expiresAt ?? 0) - TOKEN_LIFE_MS) };
      return credentials;
    } catch (error) {
      if (error instanceof WeirError) throw error;
      if ((current?.credentials.expiration?.getTime() ?? 0) > Date.now()) {
        log.dropped('Could not renew the AWS credentials, so the last ones are used', error);
        return current!.credentials;
      }
      throw new WeirError('SECRET_UNAVAILABLE', `Cannot get AWS credentials from ${name}: ${messageOf(error)}`, {
        hint: options.roleArn
          ? 'Check those credentials, and that the role trusts them.'
          : 'Give the connection an AWS profile or an access key, or set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY.',
      });
    }
  }

  return {
    async token() {
      const region = regionOf(options, brokerUrl);
      const { expiration: _, ...credentials } =
        current && Date.now() < current.renewAt
          ? current.credentials
          : await (renewing ??= renew(region).finally(() => (renewing = undefined)));
      // Given an expiry within the token's life, the signer writes a fraction where whole seconds belong.
      const awsCredentialsProvider = (): Promise<AwsCredentials> => Promise.resolve(credentials);
      return (await generateAuthTokenFromCredentialsProvider({ region, awsCredentialsProvider })).token;
    },
    describe() {
      const region = regionOf(options, brokerUrl);
      return `From ${sourceOf(options, region).name}, for ${region}.`;
    },
  };
}
