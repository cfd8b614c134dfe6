import type { ReactNode } from 'react';
import { navigate, openTab } from '../../app/navigation.ts';
import { Button } from '../../ui/button.tsx';
import type { MessageProps, PartProps } from '../registry.ts';
import { keyParams } from './key-param.ts';

export function BusiestKeys({ part }: PartProps): ReactNode {
  return <Button onClick={() => openTab('keys', { view: 'load', part: part.id })}>Busiest keys</Button>;
}

export function KeyVersions({ connection, message: { topic, key } }: MessageProps): ReactNode {
  return (
    key && (
      <Button onClick={() => navigate({ connection, topic, tab: 'keys', params: keyParams(key) })}>
        Compare versions
      </Button>
    )
  );
}
