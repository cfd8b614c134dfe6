import type { ReactNode } from 'react';
import { Button } from '../../ui/button.tsx';
import { deferred } from '../../ui/deferred.tsx';
import { showDialog } from '../../ui/dialog.tsx';
import type { MessageProps } from '../../views/props.ts';

export const ProduceDialog = deferred(async () => (await import('./produce-dialog.tsx')).ProduceDialog);

export function ProduceCopy({ connection, message }: MessageProps): ReactNode {
  const open = (): void =>
    showDialog(<ProduceDialog connection={connection} topic={message.topic} original={message} />);
  return message.unreadable === undefined && <Button onClick={open}>Produce a copy…</Button>;
}
