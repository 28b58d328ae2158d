apiVersion: v1
kind: Config
users:
- name: decoy
  user:
    token: FAKE-vitro-decoy-not-a-real-credential
