import type { ReactNode } from 'react';
import type { Failure } from '../../shared/model/errors.ts';
import { ConnectionList } from '../features/connections/connection-list.tsx';
import { SandboxCard } from '../features/sandbox/sandbox-card.tsx';
import { useSandbox } from '../features/sandbox/store.ts';
import { Section } from '../ui/facts.tsx';
import { Logo } from '../ui/logo.tsx';
import { FailureNotice } from '../ui/states.tsx';

export function Welcome({ ready, failure }: { ready: boolean; failure: Failure | null }): ReactNode {
  const sandbox = useSandbox((state) => state.route?.connection);
  return (
    <main className="welcome" aria-busy={!ready}>
      <div>
        <header>
          <Logo size={44} />
          <h1>Weir</h1>
          <p className="muted">See where keys live, how topics split and merge, and what every message holds.</p>
        </header>
        {failure && <FailureNotice failure={failure} />}
        {ready && (
          <>
            <Section level={2} title="Connections">
              <ConnectionList except={sandbox} />
            </Section>
            <Section level={2} title="Sandbox">
              <SandboxCard />
            </Section>
          </>
        )}
      </div>
    </main>
  );
}
