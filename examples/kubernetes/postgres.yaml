apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: postgres
spec:
  serviceName: postgres
  selector:
    matchLabels: {app: postgres}
  template:
    metadata:
      labels: {app: postgres}
    spec:
      automountServiceAccountToken: false
      containers:
        - name: postgres
          image: postgres:17
          ports:
            - {name: postgres, containerPort: 5432}
          env:
            - {name: POSTGRES_USER, value: bayeskeep}
            - {name: PGDATA, value: /var/lib/postgresql/data/pgdata}  # a fresh volume holds lost+found
            - name: POSTGRES_PASSWORD
              valueFrom: {secretKeyRef: {name: bayeskeep, key: postgres-password}}
          readinessProbe:
            exec: {command: [pg_isready, --host, 127.0.0.1, --username, bayeskeep]}
            periodSeconds: 5
          resources:
            requests: {cpu: 250m, memory: 256Mi}
          volumeMounts:
            - {name: data, mountPath: /var/lib/postgresql/data}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 10Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: postgres
spec:
  clusterIP: None
  selector: {app: postgres}
  ports:
    - {name: postgres, port: 5432}
