import './connection-label.css';
import type { ReactNode } from 'react';
import type { Profile } from '../../shared/model/connection.ts';

export function ConnectionLabel({ connection }: { connection: Pick<Profile, 'label' | 'colour'> }): ReactNode {
  const { label, colour = 'grey' } = connection;
  return label === undefined ? null : (
    <span className="connection-label" data-colour={colour}>
      {label}
    </span>
  );
}
