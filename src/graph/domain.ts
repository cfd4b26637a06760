// An operator goes by one name everywhere: ONNX's own by their type, as `Gelu`, and others with their domain in front,
// as `com.microsoft.Gelu`.

export const MICROSOFT = "com.microsoft";

export const isOwnDomain = (domain: string): boolean => domain === "" || domain === "ai.onnx";

/** A dot within the type's name is escaped, so that the last dot always ends the domain. */
export function qualified(domain: string, typeName: string): string {
  const escaped = typeName.replaceAll("%", "%25").replaceAll(".", "%2E");
  return isOwnDomain(domain) ? escaped : `${domain}.${escaped}`;
}

/** Empty for ONNX's own domain. */
export const domainOf = (op: string): string => op.slice(0, Math.max(0, op.lastIndexOf(".")));

/** A node's `op_type`. */
export function typeNameOf(op: string): string {
  const escaped = op.slice(op.lastIndexOf(".") + 1);
  return escaped.includes("%") ? escaped.replaceAll("%2E", ".").replaceAll("%25", "%") : escaped;
}
