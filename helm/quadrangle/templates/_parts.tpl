{{/* Short enough for the longest suffix, "-dashboard", within 63 characters. */}}
{{- define "quadrangle.name" -}}
{{- $name := contains .Chart.Name .Release.Name | ternary .Release.Name (printf "%s-%s" .Release.Name .Chart.Name) -}}
{{- $name | trunc 53 | trimSuffix "-" -}}
{{- end -}}

{{- define "quadrangle.claim" -}}
{{- .Values.persistence.existingClaim | default (printf "%s-data" (include "quadrangle.name" .)) -}}
{{- end -}}

{{- define "quadrangle.selector" -}}
app.kubernetes.io/name: {{ .Chart.Name }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{- define "quadrangle.labels" -}}
{{ include "quadrangle.selector" . }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
helm.sh/chart: {{ printf "%s-%s" .Chart.Name .Chart.Version | replace "+" "_" }}
{{- end -}}

{{/* The next three take a list: the root, and the component. */}}
{{- define "quadrangle.metadata" -}}
{{- $root := first . -}}
name: {{ include "quadrangle.name" $root }}-{{ last . }}
namespace: {{ $root.Release.Namespace | quote }}
labels:
  {{- include "quadrangle.labels" $root | nindent 2 }}
{{- end -}}

{{- define "quadrangle.component" -}}
{{ include "quadrangle.selector" (first .) }}
app.kubernetes.io/component: {{ last . }}
{{- end -}}

{{/* A pod, up to the fields of its container that differ between components. */}}
{{- define "quadrangle.pod" -}}
{{- $root := first . -}}
{{- $component := last . -}}
{{- $values := $root.Values -}}
{{- $hasLogVolume := and $values.persistence.revocationClaim (ne $component "migration") -}}
metadata:
  labels:
    {{- merge (include "quadrangle.component" . | fromYaml) $values.pod.labels | toYaml | nindent 4 }}
  {{- with $values.pod.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  automountServiceAccountToken: false
  # A Service called quadrangle would set QUADRANGLE_PORT to an address.
  enableServiceLinks: false
  {{- range $field := list "serviceAccountName" "securityContext" "nodeSelector" "tolerations" "affinity" }}
  {{- with get $values.pod $field }}
  {{- dict $field . | toYaml | nindent 2 }}
  {{- end }}
  {{- end }}
  {{- with $values.image.pullSecrets }}
  imagePullSecrets:
    {{- range . }}
    - name: {{ quote . }}
    {{- end }}
  {{- end }}
  volumes:
    - name: data
      {{- if eq $component "migration" }}
      emptyDir: {}
      {{- else }}
      persistentVolumeClaim:
        claimName: {{ include "quadrangle.claim" $root | quote }}
      {{- end }}
    {{- if $hasLogVolume }}
    - name: revocations
      persistentVolumeClaim:
        claimName: {{ $values.persistence.revocationClaim | quote }}
    {{- end }}
    - name: tmp
      emptyDir: {}
    {{- with $values.pod.volumes }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
  containers:
    - name: {{ $component }}
      image: "{{ $values.image.repository }}:{{ $values.image.tag | default $root.Chart.AppVersion }}"
      imagePullPolicy: {{ $values.image.pullPolicy }}
      securityContext:
        allowPrivilegeEscalation: false
        readOnlyRootFilesystem: true
        capabilities: {drop: [ALL]}
      resources:
        {{- (get $values $component).resources | toYaml | nindent 8 }}
      volumeMounts:
        - {name: data, mountPath: /data}
        {{- if $hasLogVolume }}
        - {name: revocations, mountPath: /revocations}
        {{- end }}
        - {name: tmp, mountPath: /tmp}
        {{- with $values.pod.volumeMounts }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
{{- end -}}

{{/* The key is named so that a pod without it does not start, where the server would fall back on SQLite. */}}
{{- define "quadrangle.storage" -}}
- {name: QUADRANGLE_DATA, value: /data}
{{- if .Values.persistence.revocationClaim }}
- {name: QUADRANGLE_REVOCATION_LOG, value: /revocations/erasures.jsonl}
{{- end }}
- name: QUADRANGLE_DATABASE_URL
  valueFrom:
    secretKeyRef:
      name: {{ .Values.database.existingSecret | default .Values.existingSecret | quote }}
      key: {{ .Values.database.key | quote }}
{{- end -}}

{{- define "quadrangle.egress" -}}
- ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]
{{- with .Values.networkPolicy.egress }}
{{ toYaml . }}
{{- end }}
{{- end -}}
