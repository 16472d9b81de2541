apiVersion: apps/v1
kind: Deployment
metadata:
  name: bayeskeep
spec:
  replicas: 2
  selector:
    matchLabels: {app: bayeskeep}
  template:
    metadata:
      labels: {app: bayeskeep}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false  # or the Service would set variables that start with BAYESKEEP_
      terminationGracePeriodSeconds: 60
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: bayeskeep
          image: bayeskeep:0.3.0
          args: [serve, --host, 0.0.0.0, --port, "8000"]
          ports:
            - {name: http, containerPort: 8000}
          env:
            - name: BAYESKEEP_READ_KEY
              valueFrom: {secretKeyRef: {name: bayeskeep, key: read-key}}
            - name: BAYESKEEP_TEACH_KEY
              valueFrom: {secretKeyRef: {name: bayeskeep, key: teach-key}}
            - name: BAYESKEEP_ADMIN_KEY
              valueFrom: {secretKeyRef: {name: bayeskeep, key: admin-key}}
            - name: PGPASSWORD
              valueFrom: {secretKeyRef: {name: bayeskeep, key: postgres-password}}
            - name: BAYESKEEP_STORE
              value: postgresql://bayeskeep@postgres:5432/bayeskeep
          startupProbe:  # it answers once every model is loaded
            httpGet: {path: /readyz, port: http}
            periodSeconds: 2
            failureThreshold: 150
          readinessProbe:  # stays ready while the database is down, since predictions go on
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 3
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 10
            timeoutSeconds: 5
          lifecycle:
            preStop:  # time for the Service to stop sending requests here
              exec: {command: [sleep, "5"]}
          resources:
            requests: {cpu: 500m, memory: 512Mi}
            limits: {memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: scratch, mountPath: /data}  # only uploads and other temporary files
      volumes:
        - name: scratch
          emptyDir: {sizeLimit: 10Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: bayeskeep
spec:
  selector: {app: bayeskeep}
  ports:
    - {name: http, port: 8000, targetPort: http}
