import { useState } from 'react';
import type { ReactNode } from 'react';
import { KEEPING_SUBSCRIPTION } from '../../../shared/model/dead-letter.ts';
import type { LetterChoice } from '../../../shared/model/dead-letter.ts';
import { useVocabulary } from '../../state/vocabulary.ts';
import { capitalised } from '../../../shared/model/vocabulary.ts';
import { Select, TextField } from '../../ui/inputs.tsx';
import { PlanDialog } from '../../views/changes/plan-dialog.tsx';

export function ProtectDialog({ connection, queue }: { connection: string; queue: string }): ReactNode {
  const words = useVocabulary();
  const [name, setName] = useState(KEEPING_SUBSCRIPTION);
  const input = name.trim() ? { connection, topic: queue, subscription: name.trim() } : null;
  return (
    <PlanDialog
      title="Keep the letters"
      verb={`Create the ${words.subscription}`}
      operation="queues.protect"
      input={input}
    >
      <TextField mono label={capitalised(words.subscription)} value={name} onChange={setName} />
    </PlanDialog>
  );
}

export function CaptureDialog({ connection, onDone }: { connection: string; onDone: () => void }): ReactNode {
  const [name, setName] = useState('');
  const input = { connection, queue: name.trim() || undefined };
  return (
    <PlanDialog title="Capture dead letters" verb="Create" operation="queues.capture" input={input} onDone={onDone}>
      <TextField mono label="Name" placeholder="The default one" value={name} onChange={setName} />
    </PlanDialog>
  );
}

interface SettleProps {
  verb: 'Acknowledge' | 'Discard';
  setId: string;
  choice: LetterChoice;
  subscriptions: string[];
}

export function SettleDialog({ verb, setId, choice, subscriptions }: SettleProps): ReactNode {
  const words = useVocabulary();
  const discards = verb === 'Discard';
  const [subscription, setSubscription] = useState(discards ? '' : (subscriptions[0] ?? ''));
  const options = subscriptions.map((name) => [name, name] as const);
  return (
    <PlanDialog
      title={`${verb} letters`}
      verb={verb}
      operation={discards ? 'letters.discard' : 'letters.acknowledge'}
      input={{ setId, choice, subscription: subscription || undefined }}
    >
      {subscriptions.length > 0 && (
        <div className="row">
          <Select
            label="Acknowledge on"
            prefix="Acknowledge on"
            value={subscription}
            options={discards ? [['', `No ${words.subscription}`], ...options] : options}
            onChange={setSubscription}
          />
        </div>
      )}
    </PlanDialog>
  );
}
