export const NAMESPACE = 'public/shop';
export const ORDERS = `topic://${NAMESPACE}/orders`;
export const PAYMENTS = `topic://${NAMESPACE}/payments`;
export const STOCK = `topic://${NAMESPACE}/stock`;
export const REFUNDS = `topic://${NAMESPACE}/refunds`;
export const INVOICES = `persistent://${NAMESPACE}/invoices`;
export const SHIPMENTS = `persistent://${NAMESPACE}/shipments`;
export const AUDIT_LOG = `persistent://${NAMESPACE}/audit-log`;
