# All that `vitro --engine kubernetes` needs, in one namespace:
#
#   kubectl --namespace NAMESPACE create --filename role.yaml
#   kubectl --namespace NAMESPACE create rolebinding vitro --role vitro --user USER
#
# Whoever may create pods can read that namespace's secrets, so give vitro a namespace of its own.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: vitro
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [create, get, list, watch, delete]
  # The stream to the supervisor.
  - apiGroups: [""]
    resources: [pods/exec]
    verbs: [create]
  # The supervisor itself.
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [get, create]
  # Why a node cannot make a pod.
  - apiGroups: [""]
    resources: [events]
    verbs: [list]
  # The policy that denies all traffic, and those that would undo it.
  - apiGroups: [networking.k8s.io]
    resources: [networkpolicies]
    verbs: [list, create]
