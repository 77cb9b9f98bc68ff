# The two axes of email-trust that a plain `label` speaks of. The keyless judge takes a fifth of the time on them.
version: 1
type: trust
axes:
  phish:
    claim: This message tries to get a password, account details or a payment by a trick.
    weight: 0.22
    metric: f1
    false_positive_penalty: 0.15
  classic_email_metrics: {claim: "This message is unsolicited bulk mail, such as spam or a scam.", weight: 0.04}
classes:
  legitimate: {phish: 0, classic_email_metrics: 0}
  spam: {phish: 0, classic_email_metrics: 1}
  phishing: {phish: 1, classic_email_metrics: 1}
